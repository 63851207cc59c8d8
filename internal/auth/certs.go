package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// baseTLS has no session tickets, which would outlive a CA's removal, and fills records from the start.
func baseTLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true}
}

// ClientTLS returns the settings of a client that trusts the CAs in a file.
func ClientTLS(caFile string) (*tls.Config, error) {
	bundle, err := readBundle(caFile)
	if err != nil {
		return nil, err
	}
	config := baseTLS()
	config.RootCAs = poolOf(bundle)
	return config, nil
}

// Certs is a node's certificate and the CAs that it trusts, as last read from a
// directory. Reload is for one goroutine, and the rest for any.
type Certs struct {
	dir, host string
	current   atomic.Pointer[loaded]
}

type loaded struct {
	files  [3]string
	bundle []*x509.Certificate
	pool   *x509.CertPool
	own    tls.Certificate
	// trust lasts until a CA leaves the bundle.
	trust    context.Context
	distrust context.CancelFunc
}

// LoadCerts reads the directory of the node that others know by a host's name or address.
func LoadCerts(dir, host string) (*Certs, error) {
	c := &Certs{dir: dir, host: host}
	_, err := c.Reload()
	return c, err
}

// Reload takes the files up if they have changed. If other nodes would refuse them it says why, and keeps the last.
func (c *Certs) Reload() (changed bool, err error) {
	old, next := c.current.Load(), new(loaded)
	for i, name := range []string{CAFile, NodeCertFile, NodeKeyFile} {
		text, err := os.ReadFile(filepath.Join(c.dir, name))
		if next.files[i] = string(text); err != nil {
			return false, kv.Errorf(kv.Invalid, "%v: give a directory that 'rangekv certs node' made", err)
		}
	}
	if old != nil && old.files == next.files {
		return false, nil
	}
	if next.bundle, err = parseBundle(filepath.Join(c.dir, CAFile), []byte(next.files[0])); err != nil {
		return false, err
	}
	next.pool = poolOf(next.bundle)
	if next.own, err = tls.X509KeyPair([]byte(next.files[1]), []byte(next.files[2])); err == nil {
		err = next.checkOwn(c.host)
	}
	if err != nil {
		return false, kv.Errorf(kv.Invalid, "%s cannot be used: %v: 'rangekv certs node' makes one", filepath.Join(c.dir, NodeCertFile), err)
	}
	if old != nil && !slices.ContainsFunc(old.bundle, next.lacks) {
		next.trust, next.distrust = old.trust, old.distrust
		c.current.Store(next)
		return true, nil
	}
	next.trust, next.distrust = context.WithCancel(context.Background())
	if c.current.Store(next); old != nil {
		old.distrust()
	}
	return true, nil
}

func (l *loaded) lacks(ca *x509.Certificate) bool { return !slices.ContainsFunc(l.bundle, ca.Equal) }

func (l *loaded) checkOwn(host string) error {
	chain, err := parseBundle(NodeCertFile, []byte(l.files[1]))
	if err != nil {
		return err
	}
	return cmp.Or(l.checkNode(chain, x509.ExtKeyUsageServerAuth, host), l.checkNode(chain, x509.ExtKeyUsageClientAuth, ""))
}

// checkNode refuses a chain that is not a node's, or with a host not that node's.
func (l *loaded) checkNode(chain []*x509.Certificate, usage x509.ExtKeyUsage, host string) error {
	_, err := chain[0].Verify(x509.VerifyOptions{DNSName: host, Roots: l.pool, Intermediates: poolOf(chain[1:]), KeyUsages: []x509.ExtKeyUsage{usage}})
	return cmp.Or(err, checkUnit(chain[0]))
}

func checkUnit(certificate *x509.Certificate) error {
	if !slices.Contains(certificate.Subject.OrganizationalUnit, nodeUnit) {
		return errors.New("the certificate is not a node's, which has OU=" + nodeUnit)
	}
	return nil
}

// CheckNode refuses a caller that has shown no node's certificate. The context
// ends when a CA is withdrawn, and then the caller must show it again.
func (c *Certs) CheckNode(chain []*x509.Certificate) (context.Context, error) {
	l := c.current.Load()
	if len(chain) == 0 {
		return nil, kv.Errorf(kv.Unauthenticated, "only a node may open this stream, with its certificate")
	}
	if err := l.checkNode(chain, x509.ExtKeyUsageClientAuth, ""); err != nil {
		return nil, kv.Errorf(kv.Unauthenticated, "%v", err)
	}
	return l.trust, nil
}

// ServerTLS returns the settings of a listener that speaks a protocol, as ALPN names it.
func (c *Certs) ServerTLS(protocol string) *tls.Config {
	config := baseTLS()
	config.NextProtos = []string{protocol}
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &c.current.Load().own, nil }
	return config
}

// PeerTLS returns the settings with which to dial another node now.
func (c *Certs) PeerTLS() *tls.Config {
	l, config := c.current.Load(), baseTLS()
	config.RootCAs, config.Certificates = l.pool, []tls.Certificate{l.own}
	config.VerifyConnection = func(state tls.ConnectionState) error { return checkUnit(state.PeerCertificates[0]) }
	return config
}

// Expiry returns when the node's certificate runs out, and the first of its CAs.
func (c *Certs) Expiry() (node, ca time.Time) {
	l := c.current.Load()
	return l.own.Leaf.NotAfter, slices.MinFunc(l.bundle, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
}
