package rpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"

	"github.com/rangekv/rangekv/kv"
)

// handshakeRecord is the first byte that a TLS client sends.
const handshakeRecord = 0x16

// secured is a connection whose greeting is to carry a token. Nothing else can, so none goes in the clear.
type secured struct {
	*tls.Conn
	token string
}

// Secure returns a Dialer that speaks TLS over another, and shows a token unless that is empty.
// If the node cannot prove who it is, the error's code is kv.Unauthenticated.
func Secure(dial Dialer, config *tls.Config, token string) Dialer {
	return func(ctx context.Context, addr string) (net.Conn, error) {
		raw, err := dial(ctx, addr)
		if err != nil {
			return nil, err
		}
		config := config.Clone()
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(addr) // it has just been dialled
		}
		conn := tls.Client(raw, config)
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = raw.Close()
			return nil, explainHandshake(addr, err)
		}
		return secured{Conn: conn, token: token}, nil
	}
}

func explainHandshake(addr string, err error) error {
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return kv.Errorf(kv.Unauthenticated, "%s does not speak TLS: start that node with --certs, or call it with no --ca", addr)
	}
	failure, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return err
	}
	remedy := "renew it with 'rangekv certs node', and check the clocks"
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		remedy = "give the ca.crt of that node's cluster"
	} else if _, ok := errors.AsType[x509.HostnameError](err); ok {
		remedy = "call the node by a name that it has, or add this one with 'rangekv certs node'"
	}
	return kv.Errorf(kv.Unauthenticated, "the certificate of %s is not to be trusted: %q: %s", addr, failure.Err.Error(), remedy)
}

// Encrypted reports whether a connection that a Port took has TLS, and returns
// the certificates whose key the caller has proved to have. Nobody has verified them.
func Encrypted(conn net.Conn) (shown []*x509.Certificate, ok bool) {
	secure, ok := conn.(*tls.Conn)
	if !ok {
		return nil, false
	}
	return secure.ConnectionState().PeerCertificates, true
}

// inProcess is the port's end of a connection that Port.Dial made.
type inProcess struct{ net.Conn }

// InProcess reports whether a connection came from Port.Dial.
func InProcess(conn net.Conn) bool {
	_, ok := conn.(inProcess)
	return ok
}
