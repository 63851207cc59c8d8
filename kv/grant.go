package kv

import (
	"fmt"
	"strings"
)

// Right is what a token may do. Each includes those before it.
type Right string

// The rights.
const (
	Read       Right = "read"
	Write      Right = "write"
	Administer Right = "admin"
)

// Includes reports whether r is at least another right.
func (r Right) Includes(other Right) bool {
	return r == other || r == Administer || r == Write && other == Read
}

func (r Right) verb() string { return strings.Replace(string(r), string(Administer), "administer", 1) }

// Grant is a right over some keys. Its methods take nil for a caller with no limits.
type Grant struct {
	Right Right `json:"right"`
	// Keyspace is empty for all. Prefix, of users' keys, needs a Keyspace.
	Keyspace string `json:"keyspace,omitempty"`
	Prefix   Key    `json:"prefix,omitempty"`
}

// maxGrantPrefixBytes is small because tokens are in the catalog, which every node holds.
const maxGrantPrefixBytes = 256

// Check refuses a grant that no token can have.
func (g *Grant) Check() error {
	switch {
	case g.Right != Read && g.Right != Write && g.Right != Administer:
		return Errorf(Invalid, "unknown role %.80q: the choices are read, write and admin", g.Right)
	case len(g.Prefix) > maxGrantPrefixBytes:
		return Errorf(Invalid, "the prefix has %d bytes, and the limit is %d", len(g.Prefix), maxGrantPrefixBytes)
	case g.Keyspace == "" && g.Prefix == "":
		return nil
	}
	return KeyspaceSpec{Name: g.Keyspace, Scheme: RangeScheme}.Check()
}

func (g *Grant) String() string {
	verb := g.Right.verb()
	switch {
	case g.Prefix != "":
		return fmt.Sprintf("%s the keys of %s that begin with %q", verb, g.Keyspace, string(g.Prefix))
	case g.Keyspace != "":
		return fmt.Sprintf("%s the keyspace %s", verb, g.Keyspace)
	}
	return verb + " all keyspaces"
}

// Refuse returns the error of something that the grant does not allow.
func (g *Grant) Refuse(what string, args ...any) error {
	return Errorf(Forbidden, "permission denied: the token may not %s: it may %v", fmt.Sprintf(what, args...), g)
}

// Lacks returns the error of something that takes a right over the whole cluster.
func (g *Grant) Lacks(right Right) error {
	return g.Refuse("do what takes the role %s over the whole cluster", right)
}

// Reaches reports whether the grant has any of a keyspace.
func (g *Grant) Reaches(keyspace string) bool {
	return g == nil || g.Keyspace == "" || g.Keyspace == keyspace
}

// Shows reports whether the grant has a user's key, in a keyspace that it Reaches.
func (g *Grant) Shows(userKey string) bool {
	return g == nil || strings.HasPrefix(userKey, string(g.Prefix))
}

// Partial reports whether the grant has only some of the keys of a keyspace that it Reaches.
func (g *Grant) Partial() bool { return g != nil && g.Prefix != "" }

// Bounds returns the user's keys that it Shows. An empty bound is open.
func (g *Grant) Bounds() (start, end string) {
	if g == nil {
		return "", ""
	}
	return string(g.Prefix), PrefixEnd(string(g.Prefix))
}

// CheckKeyspace refuses a keyspace that the grant does not reach, whether or not it exists.
func (g *Grant) CheckKeyspace(name string) error {
	if g.Reaches(name) {
		return nil
	}
	return g.Refuse("use the keyspace %.80q", name)
}

// CheckKey refuses a use of a user's key, in a keyspace that the grant Reaches.
func (g *Grant) CheckKey(right Right, userKey string) error {
	if g == nil || g.Right.Includes(right) && g.Shows(userKey) {
		return nil
	}
	return g.Refuse("%s %.80q", right.verb(), userKey)
}

// CheckSpan is CheckKey, for a span that must lie wholly within the grant.
func (g *Grant) CheckSpan(right Right, start, end string) error {
	low, high := g.Bounds()
	inside := start >= low && (high == "" || end != "" && end <= high) || end != "" && start == end
	if g == nil || g.Right.Includes(right) && inside {
		return nil
	}
	if start == "" && end == "" {
		return g.Refuse("%s the whole keyspace", right)
	}
	return g.Refuse("%s the whole span from %.80q to %.80q", right, start, end)
}

// Right returns what it takes to do the operation to a user's key.
func (op Op) Right() Right {
	if op.IsPlainWrite() || op == OpErase {
		return Write
	}
	return Read
}

// Token is what a cluster knows of a credential.
type Token struct {
	Name string `json:"name"`
	Grant
	// Hash is the SHA-256 of the secret, in hex. A token that the CA signed has none.
	Hash    string   `json:"hash,omitempty"`
	Created Revision `json:"created,omitempty"`
	// Revoked is set only on one that the CA signed, which would be valid again if it were forgotten.
	Revoked bool `json:"revoked,omitempty"`
}

// SignedPrefix begins the name of each token that the CA signed, and of no other.
const SignedPrefix = "ca:"

// Signed reports whether the CA signed the token.
func (t *Token) Signed() bool { return strings.HasPrefix(t.Name, SignedPrefix) }

// CheckTokenName refuses a name that no token can have.
func CheckTokenName(name string) error {
	return checkName("a token", strings.TrimPrefix(name, SignedPrefix))
}

// Token returns the token with a name.
func (c *Catalog) Token(name string) (Token, bool) {
	return find(c.Tokens, func(t Token) bool { return t.Name == name })
}
