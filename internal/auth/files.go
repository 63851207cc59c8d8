package auth

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rangekv/rangekv/kv"
)

// The files of a CA's directory, and of a node's.
const (
	CAFile       = "ca.crt"
	CAKeyFile    = "ca.key"
	NodeCertFile = "node.crt"
	NodeKeyFile  = "node.key"

	publicMode, secretMode, dirMode = 0o644, 0o600, 0o700
	certificateBlock, keyBlock      = "CERTIFICATE", "PRIVATE KEY"
)

// invalid makes a file's fault one of the user's input.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return kv.Errorf(kv.Invalid, "%v", err)
}

// createFile writes a file that must not exist.
func createFile(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return invalid(err)
	}
	return fill(file, data)
}

// replaceFile writes a file so that a reader sees the old one or the new.
func replaceFile(path string, data []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return invalid(err)
	}
	defer os.Remove(file.Name())
	if err := errors.Join(file.Chmod(mode), fill(file, data)); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// parseBundle returns the certificates of a file, which must hold some and nothing else.
func parseBundle(path string, text []byte) (bundle []*x509.Certificate, err error) {
	for len(bundle) == 0 || len(bytes.TrimSpace(text)) > 0 {
		var block *pem.Block
		if block, text = pem.Decode(text); block == nil || block.Type != certificateBlock {
			return nil, kv.Errorf(kv.Invalid, "%s is not a list of certificates in PEM, as %s is", path, CAFile)
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, kv.Errorf(kv.Invalid, "%s: %v", path, err)
		}
		bundle = append(bundle, certificate)
	}
	return bundle, nil
}

func readBundle(path string) ([]*x509.Certificate, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, invalid(err)
	}
	return parseBundle(path, text)
}

func poolOf(bundle []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range bundle {
		pool.AddCert(certificate)
	}
	return pool
}
