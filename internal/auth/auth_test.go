package auth

import (
	"crypto/x509"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// issued returns a CA, and a node's directory and an admin's secret from it.
func issued(t testing.TB) (ca *Authority, nodeDir, secret string) {
	t.Helper()
	ca, err := CreateAuthority(t.TempDir(), time.Now().Add(-48*time.Hour))
	must(t, err)
	nodeDir = t.TempDir()
	_, err = ca.IssueNode(nodeDir, []string{"db.test"}, time.Now(), time.Hour)
	must(t, err)
	path, err := ca.IssueAdmin("admin")
	must(t, err)
	secret, err = ReadToken(path)
	must(t, err)
	return ca, nodeDir, secret
}

func TestOnlyTheOwnerCanReadASecretsFile(t *testing.T) {
	ca, nodeDir, _ := issued(t)
	for _, path := range []string{filepath.Join(ca.dir, CAKeyFile), filepath.Join(ca.dir, "admin.token"), filepath.Join(nodeDir, NodeKeyFile)} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestFaultyCertificatesAreExplainedAndNotTakenUp(t *testing.T) {
	ca, dir, _ := issued(t)
	_, strangeDir, _ := issued(t)
	certs, err := LoadCerts(dir, "db.test")
	must(t, err)
	before := certs.current.Load()
	borrow := func(name string) error {
		text, err := os.ReadFile(filepath.Join(strangeDir, name))
		must(t, err)
		return replaceFile(filepath.Join(dir, name), text, secretMode)
	}
	reissue := func(host string, at time.Time) error {
		_, err := ca.IssueNode(dir, []string{host}, at, time.Hour)
		return err
	}
	for want, spoil := range map[string]func() error{
		"has expired":                func() error { return reissue("db.test", time.Now().Add(-2*time.Hour)) },
		"not db.test":                func() error { return reissue("other.test", time.Now()) },
		"unknown authority":          func() error { return borrow(CAFile) },
		"private key does not match": func() error { return borrow(NodeKeyFile) },
		"not a list of certificates": func() error { return os.Truncate(filepath.Join(dir, CAFile), 100) },
	} {
		must(t, reissue("db.test", time.Now()))
		must(t, spoil())
		if changed, err := certs.Reload(); changed || err == nil || !strings.Contains(err.Error(), want) || certs.current.Load() != before {
			t.Errorf("got %v, %v; want the old certificates kept, and %q", changed, err, want)
		}
	}
}

func TestOnlyANodesCertificateMakesANode(t *testing.T) {
	ca, dir, _ := issued(t)
	certs, err := LoadCerts(dir, "db.test")
	must(t, err)
	text, _, err := issue(&x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}, ca.certificate, ca.key)
	must(t, err)
	chain, err := parseBundle("", text)
	must(t, err)
	if _, err := certs.CheckNode(chain); kv.CodeOf(err) != kv.Unauthenticated || !strings.Contains(err.Error(), "not a node's") {
		t.Errorf("another certificate of the same CA gave %v", err)
	}
	_, err = certs.CheckNode([]*x509.Certificate{certs.current.Load().own.Leaf})
	must(t, err)
}

func FuzzAdmit(f *testing.F) {
	_, dir, secret := issued(f)
	certs, err := LoadCerts(dir, "db.test")
	must(f, err)
	gate := NewGate(certs, func(kv.Token) {})
	gate.Adopt(&kv.Catalog{Tokens: []kv.Token{{Name: "ca:admin", Revoked: true}, {Name: "app", Hash: Hash(NewSecret())}}})
	for _, seed := range []string{"", secret, secret + "\n", strings.Replace(secret, "admin", "other", 1), signedPrefix, signedPrefix + ".", NewSecret(), gate.catalog.Tokens[1].Hash} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, secret string) {
		if pass, err := gate.Admit(secret); kv.CodeOf(err) != kv.Unauthenticated {
			t.Errorf("%q gave %+v, %v", secret, pass, err)
		}
	})
}

func TestNoTokenCanNameAnothersWriteOrPin(t *testing.T) {
	catalog := &kv.Catalog{Keyspaces: []kv.Keyspace{*kv.Default}}
	named := map[uint64]bool{7: true}
	for _, hash := range []string{Hash("a"), Hash("b")} {
		pass := &Pass{Hash: hash, Right: kv.Write}
		put := kv.Request{Op: kv.OpPut, Key: kv.Default.Key("k"), Origin: kv.Origin{Client: 7}}
		retry, pin := put, kv.Request{Op: kv.OpPin, Value: kv.JSON(kv.Pin{ID: 7})}
		for _, request := range []*kv.Request{&put, &retry, &pin} {
			must(t, pass.Vet(request, catalog))
		}
		pinned, err := kv.ParseJSON[kv.Pin](pin.Value)
		if err != nil || named[uint64(put.Origin.Client)] || named[pinned.ID] || retry.Origin != put.Origin {
			t.Errorf("the write is %+v, its retry %+v, and the pin %+v, %v", put.Origin, retry.Origin, pinned, err)
		}
		named[uint64(put.Origin.Client)], named[pinned.ID] = true, true
	}
}

func TestNarrowedRoutesHideOtherKeysAndStillRouteTheGrant(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (text string) {
		for range random.IntN(4) {
			text += []string{"a", "b", "\xff"}[random.IntN(3)]
		}
		return text
	}
	hashed := kv.Keyspace{ID: kv.Hashed.ID(2), Name: "default", Scheme: kv.HashScheme, Buckets: 2}
	for _, keyspace := range []kv.Keyspace{*kv.Default, hashed} {
		for range 2000 {
			grant := &kv.Grant{Right: kv.Read, Keyspace: "default", Prefix: kv.Key(word())}
			a, b, key := keyspace.Key(word()), keyspace.Key(word()), keyspace.Key(string(grant.Prefix)+word())
			span, routed := kv.Span{Start: min(a, b), End: max(a, b)}, false
			reply := kv.Reply{Routes: []kv.Route{{Span: span}}}
			for _, route := range Narrow(reply, grant, &kv.Catalog{Keyspaces: []kv.Keyspace{keyspace}}).Routes {
				routed = route.Span.Contains(key)
				for _, bound := range []string{kv.UserKey(route.Span.Start), kv.UserKey(route.Span.End)} {
					if _, end := grant.Bounds(); bound != "" && bound != end && !grant.Shows(bound) {
						t.Fatalf("a token that may %v was shown %v", grant, route.Span)
					}
				}
			}
			if routed != span.Contains(key) {
				t.Fatalf("for a token that may %v, %v routes %q wrongly", grant, span, key)
			}
		}
	}
}
