package kv

import (
	"slices"
)

// Catalog is what every node knows of its cluster. The system range holds the
// authority, and each node stores the newest copy it has seen. It is never
// modified once shared.
type Catalog struct {
	Cluster   string     `json:"cluster"`
	Version   uint64     `json:"version"`
	Nodes     []Node     `json:"nodes"`
	Keyspaces []Keyspace `json:"keyspaces"`
	Settings  Settings   `json:"settings"`
	// Protocol is the one that the cluster runs.
	Protocol Protocol `json:"protocol"`
	// Tokens are in order of their names.
	Tokens []Token `json:"tokens,omitempty"`
	// Grant is set in a copy that has only what a token with limits may see.
	Grant *Grant `json:"grant,omitempty"`
}

// Node is a member of a cluster.
type Node struct {
	ID NodeID `json:"id"`
	// Token is drawn at random when the data directory is made. It makes
	// joining repeatable, and a wiped node a new one.
	Token    string   `json:"token"`
	Addr     string   `json:"addr"`
	Locality Locality `json:"locality"`
	Weight   float64  `json:"weight"`
	Standing Standing `json:"standing,omitempty"`
	// Speaks is what its release spoke when it last registered.
	Speaks Protocols `json:"speaks"`
}

// Standing says whether a node is to stay in its cluster.
type Standing string

// The standings.
const (
	Member Standing = ""
	// Leaving nodes are being emptied.
	Leaving Standing = "leaving"
	// Removed nodes hold nothing, and are refused. They stay listed so that
	// their directories can never join again.
	Removed Standing = "removed"
)

// Members returns the nodes that are neither leaving nor removed.
func (c *Catalog) Members() []Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n Node) bool { return n.Standing != Member })
}

// Node returns the node with an ID.
func (c *Catalog) Node(id NodeID) (Node, bool) {
	return find(c.Nodes, func(n Node) bool { return n.ID == id })
}

// NodeWithToken returns the node that has a data directory.
func (c *Catalog) NodeWithToken(token string) (Node, bool) {
	return find(c.Nodes, func(n Node) bool { return n.Token == token })
}

// Keyspace returns the keyspace with an ID, or nil.
func (c *Catalog) Keyspace(id KeyspaceID) *Keyspace {
	return c.keyspaceWhere(func(k *Keyspace) bool { return k.ID == id })
}

// KeyspaceNamed returns the keyspace with a name, or an error that says how to create it.
// It finds none that holds stripes or an index, or that has been dropped.
func (c *Catalog) KeyspaceNamed(name string) (*Keyspace, error) {
	if err := c.Grant.CheckKeyspace(name); err != nil {
		return nil, err
	}
	if k := c.keyspaceWhere(func(k *Keyspace) bool { return k.Name == name && k.Parent == 0 && !k.Dropped }); k != nil {
		return k, nil
	}
	return nil, Errorf(NoKeyspace, "no keyspace is named %.80q: create it with 'rangekv keyspace create'", name)
}

func (c *Catalog) keyspaceWhere(match func(*Keyspace) bool) *Keyspace {
	for i := range c.Keyspaces {
		if match(&c.Keyspaces[i]) {
			return &c.Keyspaces[i]
		}
	}
	return nil
}

func find[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}
