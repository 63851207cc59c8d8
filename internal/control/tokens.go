package control

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// maxTokens is small because they are in the catalog, which every node holds.
const maxTokens = 1000

// createToken adds a token, or lists one that the CA signed. The reply's Number is the catalog's version.
func (c *Control) createToken(token kv.Token) (kv.Reply, error) {
	if err := cmp.Or(kv.CheckTokenName(token.Name), token.Check()); err != nil {
		return kv.Reply{}, err
	}
	listed, exists := c.catalog.Token(token.Name)
	switch {
	case token.Signed() && (token.Hash != "" || token.Grant != kv.Grant{Right: kv.Administer}):
		return kv.Reply{}, kv.Errorf(kv.Invalid, "only a token from 'rangekv certs' has a name that begins with %q", kv.SignedPrefix)
	case exists && listed.Hash == token.Hash && listed.Grant == token.Grant: // this may be a retry
	case exists:
		return kv.Reply{}, kv.Errorf(kv.Invalid, "a token named %s exists: choose another name, or revoke that one", token.Name)
	case !token.Signed() && (len(token.Hash) != 2*sha256.Size || slices.ContainsFunc(c.catalog.Tokens, func(t kv.Token) bool { return t.Hash == token.Hash })):
		return kv.Reply{}, kv.Errorf(kv.Invalid, "a token needs the hash of a secret of its own")
	case len(c.catalog.Tokens) >= maxTokens && !token.Signed():
		return kv.Reply{}, kv.Errorf(kv.Refused, "the cluster has %d tokens, which is the limit: revoke one", maxTokens)
	default:
		token.Created, token.Revoked = c.clusterTime, false
		c.setToken(token.Name, &token)
		c.event("token", 0, byOperator, "the token %s may %v", token.Name, &token.Grant)
	}
	return kv.Reply{Number: int64(c.catalog.Version)}, nil
}

// revokeToken ends the token with a name. One that the CA signed need not have been used yet.
func (c *Control) revokeToken(named kv.Token) (kv.Reply, error) {
	if err := kv.CheckTokenName(named.Name); err != nil {
		return kv.Reply{}, err
	}
	listed, exists := c.catalog.Token(named.Name)
	// Anything else may be a retry, which must spare a later token of the same name.
	if named.Signed() && !listed.Revoked || exists && !named.Signed() && listed.Hash == named.Hash {
		var remains *kv.Token
		if named.Signed() {
			remains = &kv.Token{Name: named.Name, Right: kv.Administer, Created: listed.Created, Revoked: true}
		}
		c.setToken(named.Name, remains)
		c.event("token", 0, byOperator, "revoked the token %s", named.Name)
	}
	return kv.Reply{Number: int64(c.catalog.Version)}, nil
}

// setToken replaces the token with a name or, with nil, removes it.
func (c *Control) setToken(name string, token *kv.Token) {
	c.revise(func(next *kv.Catalog) {
		next.Tokens = slices.DeleteFunc(slices.Clone(next.Tokens), func(t kv.Token) bool { return t.Name == name })
		if token == nil {
			c.remove(tokenPrefix + name)
			return
		}
		next.Tokens = append(next.Tokens, *token)
		slices.SortFunc(next.Tokens, func(a, b kv.Token) int { return strings.Compare(a.Name, b.Name) })
		c.put(tokenPrefix+name, token)
	})
}
