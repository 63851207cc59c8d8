package node_test

import (
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

func TestAClientIsToldWhatIsWrongWithTLS(t *testing.T) {
	s, plain := startSecured(t, 1), start(t, newConfig(t))
	late, misnamed := s.clientTLS(), s.clientTLS()
	late.Time, misnamed.ServerName = func() time.Time { return time.Now().Add(2 * time.Hour) }, "elsewhere.test"
	for mention, config := range map[string]*tls.Config{
		"give the ca.crt of that node's cluster": newAuthority(t).clientTLS(), "has expired": late, "not elsewhere.test": misnamed,
	} {
		_, err := client.Dial(s.ctx, s.addrs, client.TLS(config), client.Token(s.root))
		wantCode(t, "dialling", err, kv.Unauthenticated, mention)
	}
	_, err := client.Dial(s.ctx, s.addrs)
	wantCode(t, "dialling without TLS", err, kv.Unauthenticated, "--ca")
	_, err = client.Dial(s.ctx, []string{plain.Addr()}, client.TLS(s.clientTLS()))
	wantCode(t, "dialling a plain node", err, kv.Unauthenticated, "does not speak TLS")
	_, err = client.Dial(s.ctx, s.addrs, client.Token(s.root))
	wantCode(t, "a token without TLS", err, kv.Invalid, "only over TLS")
}

func TestTheCAIsReplacedWithoutARestart(t *testing.T) {
	s := startSecured(t, 3)
	old, next := s.authority, newAuthority(t)
	app := s.token("app", kv.Grant{Right: kv.Write})
	c, oldNode, newNode := s.client(app), old.nodeTLS(), next.nodeTLS()
	bundle := func(cas ...authority) (text []byte) {
		for _, ca := range cas {
			own, err := os.ReadFile(filepath.Join(ca.dir, auth.CAFile))
			must(t, err)
			text = append(text, own...)
		}
		return text
	}
	both, onlyNext := bundle(old, next), bundle(next)
	// step changes every node's files, and waits until each takes a node's stream just if it is to.
	step := func(change func(dir string), shown, trusted *tls.Config, taken bool) {
		t.Helper()
		for _, config := range s.configs {
			change(config.Certs)
		}
		probe := trusted.Clone()
		probe.Certificates = shown.Certificates
		for _, addr := range s.addrs {
			s.await("the node to take its files up", func() bool {
				_, err := rpc.Ask(s.ctx, rpc.Secure(rpc.DialTCP, probe, ""), addr, kv.Request{Op: kv.OpPing})
				return err == nil == taken
			})
		}
		_, err := c.Incr(s.ctx, "steps", 1)
		must(t, err)
	}
	trust := func(text []byte) func(string) {
		return func(dir string) { must(t, os.WriteFile(filepath.Join(dir, auth.CAFile), text, 0o600)) }
	}
	held, err := rpc.Open(s.ctx, rpc.Secure(rpc.DialTCP, oldNode, ""), s.addrs[0], rpc.Hello{})
	must(t, err)
	defer held.Close()

	step(trust(both), newNode, oldNode, true)
	trust(both)(next.dir)
	next.Authority, err = auth.OpenAuthority(next.dir)
	must(t, err)
	s.authority = next
	c = s.client(app)
	step(func(dir string) { next.certify(dir, 24*time.Hour) }, newNode, newNode, true)
	step(trust(onlyNext), oldNode, newNode, false)

	must(t, held.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := held.Receive(); err == nil || os.IsTimeout(err) {
		t.Errorf("a stream from a node of the old CA is still open: %v", err)
	}
	s.await("the old CA's admin to be refused", func() bool {
		_, err := s.session(old.root).Connect(s.ctx)
		return kv.CodeOf(err) == kv.Unauthenticated
	})
	s.await("the metric to give the new expiry", func() bool {
		response, err := s.web().RoundTrip(s.request("GET /metrics", "", next.root))
		must(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(t, err)
		expiry, err := strconv.ParseFloat(string(regexp.MustCompile(`rangekv_certificate_expiry_timestamp_seconds\{certificate="node"\} (.*)`).FindSubmatch(page)[1]), 64)
		must(t, err)
		return time.Until(time.Unix(int64(expiry), 0)).Round(time.Hour) == 24*time.Hour
	})
}

func TestAnotherProtocolGetsNothingWithoutTLS(t *testing.T) {
	s := startSecured(t, 1)
	conn, err := net.Dial("tcp", s.addrs[0])
	must(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
	must(t, err)
	if n, err := conn.Read(make([]byte, 1)); err == nil {
		t.Errorf("plain gRPC was answered with %d bytes", n)
	}
}
