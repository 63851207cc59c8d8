package kv

import (
	"regexp"
	"slices"
	"time"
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

// Keyspace is a named part of the key order. No range spans two.
type Keyspace struct {
	KeyspaceSpec
	ID KeyspaceID `json:"id"`
	// Seeds are the ranges that it began with. A node creates its replicas of
	// them when it first learns of the keyspace.
	Seeds []Descriptor `json:"seeds"`
}

// KeyspaceSpec is what a user chooses about a keyspace.
type KeyspaceSpec struct {
	Name   string `json:"name"`
	Scheme string `json:"scheme"`
	// History, unless zero, stands in for the setting of that name.
	History time.Duration `json:"history,omitempty"`
}

// RangeScheme stores keys as they are, in order.
const RangeScheme = "range"

var keyspaceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Check refuses a keyspace that cannot be created.
func (s KeyspaceSpec) Check() error {
	if !keyspaceName.MatchString(s.Name) {
		return Errorf(Invalid, "%.80q is not a keyspace name: use 1 to 64 letters, digits, '_', '.' or '-', "+
			"starting with a letter or digit", s.Name)
	}
	if s.Name == SystemKeyspaceName {
		return Errorf(Invalid, "the keyspace %q is reserved for the cluster's own records", s.Name)
	}
	if s.Scheme != RangeScheme {
		return Errorf(Invalid, "unknown scheme %.80q: the choices are %s", s.Scheme, RangeScheme)
	}
	if s.History != 0 {
		return new(Settings).Set("history", s.History.String())
	}
	return nil
}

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

// Keyspace returns the keyspace with an ID.
func (c *Catalog) Keyspace(id KeyspaceID) (Keyspace, bool) {
	return find(c.Keyspaces, func(k Keyspace) bool { return k.ID == id })
}

// KeyspaceNamed returns the keyspace with a name, or an error that says how to create it.
func (c *Catalog) KeyspaceNamed(name string) (Keyspace, error) {
	k, ok := find(c.Keyspaces, func(k Keyspace) bool { return k.Name == name })
	if !ok {
		return k, Errorf(NoKeyspace, "no keyspace is named %.80q: create it with 'rangekv keyspace create'", name)
	}
	return k, nil
}

func find[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}
