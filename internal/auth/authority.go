package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	authorityLife = 10 * 365 * 24 * time.Hour
	// backdate allows for a machine whose clock is behind the issuer's.
	backdate = time.Hour
	// nodeUnit marks a node's certificate, since a CA may sign others too.
	nodeUnit = "rangekv-node"
)

// Authority is a CA with its key.
type Authority struct {
	dir string
	// bundle has its certificate and, during a rotation, the other CA's.
	bundle      []*x509.Certificate
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// CreateAuthority makes a CA in a directory that has none.
func CreateAuthority(dir string, now time.Time) (*Authority, error) {
	for _, name := range []string{CAKeyFile, CAFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return nil, kv.Errorf(kv.Invalid, "%s has a %s already: give another directory for a new CA", dir, name)
		}
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "rangekv CA " + rand.Text()[:8]}, NotBefore: now.Add(-backdate), NotAfter: now.Add(authorityLife),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature, BasicConstraintsValid: true, IsCA: true, MaxPathLenZero: true,
	}
	certificate, key, err := issue(template, template, nil)
	if err == nil {
		err = invalid(os.MkdirAll(dir, dirMode))
	}
	if err == nil {
		err = createFile(filepath.Join(dir, CAKeyFile), key, secretMode)
	}
	if err == nil {
		err = createFile(filepath.Join(dir, CAFile), certificate, publicMode)
	}
	if err != nil {
		return nil, err
	}
	return OpenAuthority(dir)
}

// issue returns a certificate and its new key, in PEM. With no signer it signs itself.
func issue(template, parent *x509.Certificate, signer crypto.Signer) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if signer == nil {
		signer = private
	}
	if certificate, err = x509.CreateCertificate(rand.Reader, template, parent, private.Public(), signer); err != nil {
		return nil, nil, err
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	return encodePEM(certificateBlock, certificate), encodePEM(keyBlock, key), err
}

// OpenAuthority reads the CA that CreateAuthority made.
func OpenAuthority(dir string) (*Authority, error) {
	keyPath := filepath.Join(dir, CAKeyFile)
	text, err := os.ReadFile(keyPath)
	if err != nil {
		return nil, kv.Errorf(kv.Invalid, "%v: give the directory that 'rangekv certs init' made", err)
	}
	a := &Authority{dir: dir}
	if block, _ := pem.Decode(text); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		a.key, _ = key.(*ecdsa.PrivateKey)
	}
	if a.key == nil {
		return nil, kv.Errorf(kv.Invalid, "%s is not a key that 'rangekv certs init' made", keyPath)
	}
	if a.bundle, err = readBundle(filepath.Join(dir, CAFile)); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(a.bundle, func(c *x509.Certificate) bool { return a.key.PublicKey.Equal(c.PublicKey) })
	if i < 0 {
		return nil, kv.Errorf(kv.Invalid, "%s is not the key of any certificate in %s", keyPath, CAFile)
	}
	a.certificate = a.bundle[i]
	return a, nil
}

var hostName = regexp.MustCompile(`^(\*\.)?([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}$`)

// IssueNode fills a directory with all that a node needs, in place of what it had.
// The certificate is for some names or IP addresses, and for loopback.
func (a *Authority) IssueNode(dir string, hosts []string, now time.Time, life time.Duration) (expiry time.Time, err error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "rangekv node", OrganizationalUnit: []string{nodeUnit}}, NotBefore: now.Add(-backdate), NotAfter: now.Add(life),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if life <= 0 || template.NotAfter.After(a.certificate.NotAfter) {
		return expiry, kv.Errorf(kv.Invalid, "a certificate cannot be valid for %v: it must end after now, and by %s, when the CA does",
			life, a.certificate.NotAfter.Format(time.DateOnly))
	}
	for _, host := range slices.Concat(hosts, []string{"localhost", "127.0.0.1", "::1"}) {
		switch ip, err := netip.ParseAddr(host); {
		case err == nil:
			template.IPAddresses = append(template.IPAddresses, ip.AsSlice())
		case hostName.MatchString(host):
			template.DNSNames = append(template.DNSNames, host)
		default:
			return expiry, kv.Errorf(kv.Invalid, "%.300q is not a host's name or an IP address: give no port", host)
		}
	}
	certificate, key, err := issue(template, a.certificate, a.key)
	if err == nil {
		err = invalid(os.MkdirAll(dir, dirMode))
	}
	var bundle []byte
	for _, trusted := range a.bundle {
		bundle = append(bundle, encodePEM(certificateBlock, trusted.Raw)...)
	}
	if err == nil {
		err = replaceFile(filepath.Join(dir, CAFile), bundle, publicMode)
	}
	if err == nil {
		err = replaceFile(filepath.Join(dir, NodeKeyFile), key, secretMode)
	}
	if err == nil {
		err = replaceFile(filepath.Join(dir, NodeCertFile), certificate, publicMode)
	}
	return template.NotAfter, err
}

// IssueAdmin writes a new file, beside the CA's key, with an admin token that every
// node which trusts the CA takes, unless its cluster has revoked that name.
func (a *Authority) IssueAdmin(name string) (path string, err error) {
	if err := kv.CheckTokenName(kv.SignedPrefix + name); err != nil {
		return "", err
	}
	secret, err := signToken(a.key, name)
	if err != nil {
		return "", err
	}
	path = filepath.Join(a.dir, name+".token")
	return path, WriteToken(path, secret)
}
