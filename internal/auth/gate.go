package auth

import (
	"context"
	"crypto/x509"
	"maps"
	"strings"
	"sync"

	"github.com/rangekv/rangekv/kv"
)

var (
	errNoToken    = kv.Errorf(kv.Unauthenticated, "a token is needed, and none was given")
	errWrongToken = kv.Errorf(kv.Unauthenticated, "the token is wrong, or has been revoked")
	errRevoked    = kv.Errorf(kv.Unauthenticated, "the token has been revoked")
	errNoCatalog  = kv.Errorf(kv.Unavailable, "the node belongs to no cluster yet, and so takes only a token from 'rangekv certs'")
)

// Pass is a token that has been shown to a node.
type Pass struct {
	kv.Token
	// signer is the CA that signed it, if one did.
	signer *x509.Certificate
	valid  context.Context
	revoke context.CancelCauseFunc
}

// Limits returns the grant, or nil for an admin of the whole cluster, or for no pass.
func (p *Pass) Limits() *kv.Grant {
	if p == nil || p.Grant == (kv.Grant{Right: kv.Administer}) {
		return nil
	}
	return &p.Grant
}

// Valid returns a context that ends, with the reason as its cause, when the token is revoked.
func (p *Pass) Valid() context.Context { return p.valid }

// Gate recognises tokens, by the newest catalog that its node has seen. It is safe for concurrent use.
type Gate struct {
	certs *Certs
	// enrol, which must not block, has the cluster list a signed token that it has not heard of.
	enrol func(kv.Token)

	mu      sync.RWMutex
	catalog *kv.Catalog
	// passes has, by their secrets' hashes, all the catalog's tokens and the signed ones that have been shown.
	passes map[string]*Pass
}

// NewGate returns a gate that has no catalog yet.
func NewGate(certs *Certs, enrol func(kv.Token)) *Gate {
	return &Gate{certs: certs, enrol: enrol, passes: map[string]*Pass{}}
}

// Admit returns the pass of a secret.
func (g *Gate) Admit(secret string) (*Pass, error) {
	if secret == "" {
		return nil, errNoToken
	}
	hash := Hash(secret)
	g.mu.RLock()
	pass, catalog := g.passes[hash], g.catalog
	g.mu.RUnlock()
	if pass == nil {
		signer, name := signerOf(secret, g.certs.current.Load().bundle)
		switch {
		case signer != nil:
			pass = g.admitSigned(hash, signer, name)
		case catalog == nil && strings.HasPrefix(secret, randomPrefix):
			return nil, errNoCatalog
		}
	}
	if pass == nil {
		return nil, errWrongToken
	}
	if pass.signer != nil && catalog != nil {
		if _, listed := catalog.Token(pass.Name); !listed {
			g.enrol(kv.Token{Name: pass.Name, Grant: pass.Grant})
		}
	}
	return pass, nil
}

func (g *Gate) admitSigned(hash string, signer *x509.Certificate, name string) *Pass {
	g.mu.Lock()
	defer g.mu.Unlock()
	if pass := newPass(kv.Token{Name: name, Right: kv.Administer, Hash: hash}, signer); g.passes[hash] == nil && g.honours(pass) {
		g.passes[hash] = pass
	}
	return g.passes[hash]
}

func newPass(token kv.Token, signer *x509.Certificate) *Pass {
	pass := &Pass{Token: token, signer: signer}
	pass.valid, pass.revoke = context.WithCancelCause(context.Background())
	return pass
}

func (g *Gate) honours(pass *Pass) bool {
	var listed kv.Token
	if g.catalog != nil {
		listed, _ = g.catalog.Token(pass.Name)
	}
	if pass.signer != nil {
		return !listed.Revoked && !g.certs.current.Load().lacks(pass.signer)
	}
	return listed == pass.Token
}

// Adopt takes a catalog of the node's cluster, unless it has had a newer one.
func (g *Gate) Adopt(catalog *kv.Catalog) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.catalog != nil && catalog.Version < g.catalog.Version {
		return
	}
	g.catalog = catalog
	g.review()
	for _, token := range catalog.Tokens {
		if !token.Signed() && g.passes[token.Hash] == nil {
			g.passes[token.Hash] = newPass(token, nil)
		}
	}
}

// Review revokes the tokens of any CA that the node's certificates have since lost.
func (g *Gate) Review() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.review()
}

func (g *Gate) review() {
	maps.DeleteFunc(g.passes, func(_ string, pass *Pass) bool {
		if g.honours(pass) {
			return false
		}
		pass.revoke(errRevoked)
		return true
	})
}
