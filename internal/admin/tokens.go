package admin

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// hearWithin is how long a node has to hear of a token's creation or revocation.
const hearWithin = 2 * time.Second

// Tokens returns the cluster's tokens, in order of their names.
func (a Admin) Tokens(ctx context.Context) ([]kv.Token, error) {
	overview, err := a.Session.Overview(ctx)
	return overview.Catalog.Tokens, err
}

// CreateToken makes a secret valid, and returns the nodes that have yet to hear of that. Only its hash is sent.
func (a Admin) CreateToken(ctx context.Context, name string, grant kv.Grant, secret string) (unaware []kv.NodeID, err error) {
	return a.changeToken(ctx, kv.OpCreateToken, kv.Token{Name: name, Grant: grant, Hash: auth.Hash(secret)})
}

// RevokeToken ends a token, and returns the nodes that have yet to hear of that.
func (a Admin) RevokeToken(ctx context.Context, name string) (unaware []kv.NodeID, err error) {
	tokens, err := a.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	// The cluster cannot tell a mistyped name from a retry.
	token, listed := (&kv.Catalog{Tokens: tokens}).Token(name)
	if token.Name = name; !listed && !token.Signed() {
		return nil, kv.Errorf(kv.Invalid, "no token is named %.80q: 'rangekv token list' shows them, and those from 'rangekv certs' begin with %q", name, kv.SignedPrefix)
	}
	return a.changeToken(ctx, kv.OpRevokeToken, token)
}

func (a Admin) changeToken(ctx context.Context, op kv.Op, token kv.Token) (unaware []kv.NodeID, err error) {
	reply, err := a.Session.Do(ctx, kv.Request{Op: op, Value: kv.JSON(token)})
	if kv.CodeOf(err) == kv.UnknownOutcome && op == kv.OpRevokeToken && auth.Claims(a.Session.Credentials().Token, token) {
		// Revoking one's own token can close the connection ahead of the answer. Only a refusal then shows that it has.
		reply.Number = math.MaxInt64
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, hearWithin)
	defer cancel()
	nodes := a.Session.In(ctx).Catalog().Nodes
	heard := make([]bool, len(nodes))
	var asked sync.WaitGroup
	for i, node := range nodes {
		asked.Go(func() { heard[i] = node.Standing == kv.Removed || a.hears(ctx, node, reply.Number) })
	}
	asked.Wait()
	for i, node := range nodes {
		if !heard[i] {
			unaware = append(unaware, node.ID)
		} else if node.Standing != kv.Removed {
			err = nil
		}
	}
	return unaware, err
}

// hears reports whether a node comes to use a version of the catalog before ctx ends.
func (a Admin) hears(ctx context.Context, node kv.Node, version int64) bool {
	for ping := (kv.Request{Op: kv.OpPing, Node: node.ID}); ; {
		reply, err := a.Session.Do(ctx, ping)
		// An admin who has revoked their own token is refused by the nodes that know it. The session does not say by which.
		if kv.CodeOf(err) == kv.Unauthenticated {
			reply, err = rpc.Ask(ctx, a.Session.Dialer(), node.Addr, ping)
		}
		if err == nil && reply.Number >= version || kv.CodeOf(err) == kv.Unauthenticated {
			return true
		}
		if session.Pause(ctx, pollEvery) != nil {
			return false
		}
	}
}
