package auth

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// A secret is randomPrefix and 130 random bits, or signedPrefix, a name, a dot
// and the CA's signature of that name. No error or log ever quotes one.
const (
	randomPrefix   = "rkv_"
	signedPrefix   = "rkvca_"
	maxSecretBytes = 256
)

var secretForm = regexp.MustCompile(`^(` + randomPrefix + `|` + signedPrefix + `)[\w.-]+$`)

// IsSecret reports whether a text has the form of a secret, and so must not be quoted.
func IsSecret(text string) bool { return secretForm.MatchString(text) }

// NewSecret returns the secret of a new token.
func NewSecret() string { return randomPrefix + rand.Text() }

// Hash returns what a cluster stores of a secret. That is random, so a slow hash would add nothing.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Claims reports whether a secret is, or says that it is, that of a token. It checks no signature.
func Claims(secret string, token kv.Token) bool {
	name, signed := strings.CutPrefix(token.Name, kv.SignedPrefix)
	signature, named := strings.CutPrefix(secret, signedPrefix+name+".")
	return token.Hash == Hash(secret) || signed && named && !strings.Contains(signature, ".")
}

// signedDigest begins as no certificate does, so that neither signature can pass for the other.
func signedDigest(name string) []byte {
	sum := sha256.Sum256([]byte("rangekv admin token\x00" + name))
	return sum[:]
}

func signToken(key *ecdsa.PrivateKey, name string) (string, error) {
	signature, err := ecdsa.SignASN1(rand.Reader, key, signedDigest(name))
	return signedPrefix + name + "." + base64.RawURLEncoding.EncodeToString(signature), err
}

// signerOf returns which CA of a bundle signed a secret, if any, and the token's name.
func signerOf(secret string, bundle []*x509.Certificate) (signer *x509.Certificate, name string) {
	rest, signed := strings.CutPrefix(secret, signedPrefix)
	name, encoded, dotted := strings.CutLast(rest, ".")
	if !signed || !dotted || len(secret) > maxSecretBytes {
		return nil, ""
	}
	signature, err := base64.RawURLEncoding.DecodeString(encoded)
	for _, ca := range bundle {
		if key, ok := ca.PublicKey.(*ecdsa.PublicKey); ok && err == nil && ecdsa.VerifyASN1(key, signedDigest(name), signature) {
			return ca, kv.SignedPrefix + name
		}
	}
	return nil, ""
}

// WriteToken makes a file, which only its owner can read, of a secret.
func WriteToken(path, secret string) error { return createFile(path, []byte(secret+"\n"), secretMode) }

// ReadToken returns the secret in a file. It refuses anything else, which might be another secret.
func ReadToken(path string) (string, error) {
	if _, err := os.Stat(path); err != nil && IsSecret(path) {
		return "", kv.Errorf(kv.Invalid, "give the name of a file that holds the token, and not the token itself")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", invalid(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 2*maxSecretBytes))
	secret := strings.TrimSpace(string(text))
	if err == nil && (len(secret) > maxSecretBytes || !IsSecret(secret)) {
		return "", kv.Errorf(kv.Invalid, "%s does not hold a token: 'rangekv certs init' and 'rangekv token create' make them", path)
	}
	return secret, invalid(err)
}
