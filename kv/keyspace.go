package kv

import (
	"cmp"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"
)

// Keyspace is a named part of the key order. No range spans two.
type Keyspace struct {
	KeyspaceSpec
	ID KeyspaceID `json:"id"`
	// Seeds are the ranges that it began with. A node creates its replicas of
	// them when it first learns of the keyspace.
	Seeds []Descriptor `json:"seeds"`
	// UnitWeight is, in a ring, the weight of a node that has VirtualNodes of them.
	UnitWeight float64 `json:"unit_weight,omitempty"`
	// Placements are in order of their prefixes.
	Placements []Placement `json:"placements,omitempty"`
	Indexes    []Index     `json:"indexes,omitempty"`
	// SchemaVersion rises whenever its Schema changes.
	SchemaVersion uint64 `json:"schema_version,omitempty"`
	// Dropped is set, and its name is given up, while its ranges finish the transactions that they have decided.
	Dropped bool `json:"dropped,omitempty"`
	// Stripes is the most that any of its counters has had.
	Stripes int `json:"stripes,omitempty"`
	// Parent, unless zero, is the keyspace whose stripes or index this one holds. Users do not name it.
	Parent KeyspaceID `json:"parent,omitempty"`
}

// Default is the default keyspace as it is before any change, which is all that it takes to store its keys.
var Default = &Keyspace{ID: DefaultKeyspace, Name: DefaultKeyspaceName, Scheme: RangeScheme}

// KeyspaceSpec is what a user chooses about a keyspace.
type KeyspaceSpec struct {
	Name   string `json:"name"`
	Scheme string `json:"scheme"`
	// Buckets is how many partitions a hash keyspace has.
	Buckets int `json:"buckets,omitempty"`
	// Separator, unless empty, ends the part of a key that is hashed.
	Separator string `json:"separator,omitempty"`
	// MaxFanout, unless zero, is the most partitions that one request may touch.
	MaxFanout int `json:"max_fanout,omitempty"`
	// History, unless zero, stands in for the setting of that name.
	History time.Duration `json:"history,omitempty"`
	// Restoring, unless empty, is the ID of a backup whose restore into the keyspace is unfinished.
	Restoring string `json:"restoring,omitempty"`
}

// The schemes. docs/schemes.md gives each to the byte.
const (
	RangeScheme = "range"
	HashScheme  = "hash"
	RingScheme  = "ring"
)

const (
	// DefaultBuckets is for a hash keyspace that names no number.
	DefaultBuckets = 64
	// MaxPartitions bounds a hash keyspace's buckets, and is the number of a ring's tokens.
	MaxPartitions = 1024
	// MaxStripes bounds the stripes of a counter.
	MaxStripes = 32

	maxSeparatorBytes = 16
)

// Placement says where the keys with a prefix are to be. A selector matches the
// nodes whose locality has all its tiers, and an empty one matches any.
type Placement struct {
	Prefix   Key      `json:"prefix"`
	On       Locality `json:"on,omitempty"`
	LeaderOn Locality `json:"leader_on,omitempty"`
}

var wellNamed = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

func checkName(kind, name string) error {
	if !wellNamed.MatchString(name) {
		return Errorf(Invalid, "%.80q is not %s name: use 1 to 64 letters, digits, '_', '.' or '-', "+
			"starting with a letter or digit", name, kind)
	}
	return nil
}

// Check refuses a keyspace that cannot be created.
func (s KeyspaceSpec) Check() error {
	if err := checkName("a keyspace", s.Name); err != nil {
		return err
	}
	if s.Name == SystemKeyspaceName {
		return Errorf(Invalid, "the keyspace %q is reserved for the cluster's own records", s.Name)
	}
	if err := s.CheckScheme(); err != nil || s.History == 0 {
		return err
	}
	return new(Settings).Set("history", s.History.String())
}

// CheckScheme refuses a scheme that is unknown, or options that do not fit it.
func (s KeyspaceSpec) CheckScheme() error {
	switch {
	case s.Scheme != RangeScheme && s.Scheme != HashScheme && s.Scheme != RingScheme:
		return Errorf(Invalid, "unknown scheme %.80q: the choices are range, hash and ring", s.Scheme)
	case s.Buckets != 0 && s.Scheme != HashScheme:
		return Errorf(Invalid, "the scheme %s has no buckets: leave them out, or choose hash", s.Scheme)
	case s.Buckets < 0 || s.Buckets > MaxPartitions:
		return Errorf(Invalid, "a keyspace cannot have %d buckets: give 1 to %d", s.Buckets, MaxPartitions)
	case s.Separator != "" && s.Scheme == RangeScheme:
		return Errorf(Invalid, "the scheme range hashes nothing, and so has no separator: leave it out, or choose hash or ring")
	case len(s.Separator) > maxSeparatorBytes || !utf8.ValidString(s.Separator):
		return Errorf(Invalid, "the separator is %.80q: give 1 to %d bytes of UTF-8", s.Separator, maxSeparatorBytes)
	case s.MaxFanout != 0 && s.Scheme == RangeScheme:
		return Errorf(Invalid, "the scheme range has no partitions for a fan-out budget to count: leave it out, or choose hash or ring")
	case s.MaxFanout < 0:
		return Errorf(Invalid, "the fan-out budget is %d: give 1 or more, or 0 for none", s.MaxFanout)
	}
	return nil
}

// SameScheme reports whether two specs agree on all that cannot change.
func (s KeyspaceSpec) SameScheme(o KeyspaceSpec) bool {
	return s.Scheme == o.Scheme && s.Partitions() == o.Partitions() && s.Separator == o.Separator
}

// Class returns that of a user's keyspace with the spec.
func (s KeyspaceSpec) Class() Class {
	if s.Scheme == RangeScheme {
		return Ordered
	}
	return Hashed
}

// Partitions returns how many a key can be stored under: a hash keyspace's buckets, or a ring's tokens.
func (s KeyspaceSpec) Partitions() int {
	switch s.Scheme {
	case HashScheme:
		return cmp.Or(s.Buckets, DefaultBuckets)
	case RingScheme:
		return MaxPartitions
	}
	return 1
}

// Hidden reports whether the keyspace is not one that users can name.
func (k *Keyspace) Hidden() bool { return k.ID == SystemKeyspace || k.Parent != 0 || k.Dropped }

// Restoring returns the names of the keyspaces whose restore is unfinished.
func (c *Catalog) Restoring() (names []string) {
	for _, k := range c.Keyspaces {
		if k.Restoring != "" && !k.Hidden() {
			names = append(names, k.Name)
		}
	}
	return names
}

// Unsettled reports whether the keyspace or an index of it is between two states.
func (k *Keyspace) Unsettled() bool {
	return k.Dropped || slices.ContainsFunc(k.Indexes, func(x Index) bool { return x.State != IndexReady && x.State != IndexFailed })
}

// Stripes returns the keyspace that has this one's stripes, once it has any.
func (id KeyspaceID) Stripes() KeyspaceID { return Striping.ID(id.Serial()) }
