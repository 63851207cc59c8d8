package session

import (
	"crypto/tls"
	"strings"

	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// Credentials are what a client of a secured cluster needs. A file stands in for the field before it.
type Credentials struct {
	TLS       *tls.Config
	CAFile    string
	Token     string
	TokenFile string
}

// secure reads the files, and returns a dialer that uses the credentials, if there are any.
func (c *Credentials) secure(dial rpc.Dialer) (_ rpc.Dialer, err error) {
	if c.CAFile != "" {
		c.TLS, err = auth.ClientTLS(c.CAFile)
	}
	if c.TokenFile != "" && err == nil {
		c.Token, err = auth.ReadToken(c.TokenFile)
	}
	switch c.Token = strings.TrimSpace(c.Token); {
	case err != nil:
		return nil, err
	case c.TLS != nil:
		return rpc.Secure(dial, c.TLS, c.Token), nil
	case c.Token != "":
		return nil, kv.Errorf(kv.Invalid, "a token is sent only over TLS: give the cluster's ca.crt too, with --ca or client.CA")
	}
	return dial, nil
}

// Credentials returns the session's, with what their files held in place of those.
func (s *Session) Credentials() Credentials {
	return Credentials{TLS: s.options.TLS, Token: s.options.Token}
}

// Dialer returns what the session connects with, for a caller that must reach a node of no cluster.
func (s *Session) Dialer() rpc.Dialer { return s.options.Dial }
