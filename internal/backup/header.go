package backup

import (
	"cmp"
	"errors"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// Header is all that a backup holds besides rows.
type Header struct {
	Number int `json:"number"`
	// ID is drawn at random. Base is that of the backup before, unless this one is full.
	ID       string       `json:"id"`
	Base     string       `json:"base,omitempty"`
	Cluster  string       `json:"cluster"`
	Revision kv.Revision  `json:"revision,string"`
	Settings []kv.Setting `json:"settings"`
	// Salvaged is set if it is what was left of a lost cluster, and so not of any one revision.
	Salvaged bool `json:"salvaged,omitempty"`
	// Keyspaces are in order of name.
	Keyspaces []Keyspace `json:"keyspaces"`
}

// Keyspace is what a backup keeps of one, besides its rows.
type Keyspace struct {
	kv.KeyspaceSpec
	// ID tells it from an earlier or a later keyspace of its cluster that has the same name.
	ID         kv.KeyspaceID  `json:"id"`
	Indexes    []kv.IndexSpec `json:"indexes,omitempty"`
	Placements []kv.Placement `json:"placements,omitempty"`
	// Boundaries are the users' keys at which it was split by hand.
	Boundaries []kv.Key `json:"boundaries,omitempty"`
}

// Totals end a backup.
type Totals struct {
	// Keys counts those that the cluster had, and Changes the entries of this file.
	Keys    int64 `json:"keys"`
	Changes int64 `json:"changes"`
}

// Summary describes a finished backup.
type Summary struct {
	Header
	Totals
	FileBytes int64
}

// Kind returns Full or Incremental.
func (h *Header) Kind() string {
	if h.Base == "" {
		return Full
	}
	return Incremental
}

// keyspace returns the one with a name, or nil.
func (h *Header) keyspace(name string) *Keyspace {
	i, found := slices.BinarySearchFunc(h.Keyspaces, name, func(k Keyspace, name string) int { return cmp.Compare(k.Name, name) })
	if !found {
		return nil
	}
	return &h.Keyspaces[i]
}

// check refuses what would stop a restore after it had begun to write.
func (h *Header) check() (err error) {
	for _, setting := range h.Settings {
		err = cmp.Or(err, new(kv.Settings).Set(setting.Name, setting.Value))
	}
	previous := ""
	for _, keyspace := range h.Keyspaces {
		if keyspace.Name <= previous {
			return errors.New("its keyspaces are out of order")
		}
		previous, err = keyspace.Name, cmp.Or(err, keyspace.Check())
		for _, index := range keyspace.Indexes {
			err = cmp.Or(err, index.Check())
		}
		for _, key := range keyspace.Boundaries {
			err = cmp.Or(err, kv.CheckKeySize(len(key)))
		}
	}
	return err
}
