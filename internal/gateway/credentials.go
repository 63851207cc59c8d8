package gateway

import (
	"context"
	"strings"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
)

// need is what a caller must have on a secured node. The zero value is for all that does not say otherwise.
type need uint8

const (
	// needAdmin and needReader are rights over the whole cluster.
	needAdmin need = iota
	needReader
	// needToken is any. Keys are then reached only through cluster.in, which keeps to the grant.
	needToken
	needNothing
)

type passKey struct{}

// admit returns a context that has the pass of a secret, unless that falls short of a need.
func admit(ctx context.Context, gate *auth.Gate, secret string, need need) (context.Context, error) {
	if need == needNothing {
		return ctx, nil
	}
	pass, err := gate.Admit(secret)
	switch {
	case err != nil:
	case need == needAdmin:
		err = pass.CheckWhole(kv.Administer)
	case need == needReader:
		err = pass.CheckWhole(kv.Read)
	}
	return context.WithValue(ctx, passKey{}, pass), err
}

// passOf returns the pass of a request, or nil if it needed none.
func passOf(ctx context.Context) *auth.Pass {
	pass, _ := ctx.Value(passKey{}).(*auth.Pass)
	return pass
}

// whileValid returns a context that also ends if its token is revoked.
func whileValid(ctx context.Context) (_ context.Context, release func()) {
	pass := passOf(ctx)
	if pass == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(pass.Valid(), cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// revocation returns an error if a request's token has been revoked since it began.
func revocation(ctx context.Context) error {
	if pass := passOf(ctx); pass != nil {
		return context.Cause(pass.Valid())
	}
	return nil
}

// bearer returns the token in the value of an Authorization header, or "".
func bearer(value string) string {
	if scheme, token, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// in returns the way to users' operations for a request, within its token's grant.
func (c cluster) in(ctx context.Context) access.Caller {
	caller := c.session.In(ctx)
	if c.secured {
		caller.Grant = passOf(ctx).Limits()
	}
	return caller
}
