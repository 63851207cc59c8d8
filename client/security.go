package client

import (
	"crypto/tls"

	"github.com/rangekv/rangekv/internal/session"
)

// CA makes the client speak TLS, and trust the nodes that a CA in a PEM file has signed.
func CA(path string) DialOption { return func(o *session.Options) { o.CAFile = path } }

// TLS is CA, for settings of the caller's own.
func TLS(config *tls.Config) DialOption { return func(o *session.Options) { o.TLS = config } }

// Token gives the client's credential. It needs CA or TLS, and is never sent without.
func Token(secret string) DialOption { return func(o *session.Options) { o.Token = secret } }

// TokenFile is Token, for one that Dial reads from a file.
func TokenFile(path string) DialOption { return func(o *session.Options) { o.TokenFile = path } }
