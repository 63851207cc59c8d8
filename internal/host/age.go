package host

import (
	"fmt"
	"maps"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

const (
	agesRecord = "ages"
	// ageEvery is the least time between two steps of a node's age.
	ageEvery = 100 * time.Millisecond
)

// ages finds out a node that was restarted from an old copy of its directory.
// Such a node has forgotten votes and entries that others count on.
//
// A node's age is a count that it stores along with its Raft logs. Heartbeats
// carry it, and carry back the highest that the sender has heard from the
// receiver. A node that hears of an age that it has not reached stops.
type ages struct {
	// of has this node's durable age, and the highest heard from each other.
	of       map[kv.NodeID]uint64
	storedAt time.Duration
}

func loadAges(store *rangestore.Store) ages { return ages{of: Ages(store)} }

// Ages returns the age of a store's node, and the highest that it has heard from each other.
func Ages(store *rangestore.Store) map[kv.NodeID]uint64 {
	view := store.Checkpointed()
	defer view.Close()
	if stored := view.NodeRecord(agesRecord); stored != nil {
		return mustParse[map[kv.NodeID]uint64](stored)
	}
	return map[kv.NodeID]uint64{}
}

// nextAges returns what to store with a synced log job, if it is time to. A node
// that is cut off writes no log, and so cannot outgrow what its peers remember.
func (h *Host) nextAges(logged bool) map[kv.NodeID]uint64 {
	if h.env.Now-h.ages.storedAt < ageEvery {
		return nil
	}
	next := maps.Clone(h.ages.of)
	if h.ages.storedAt = h.env.Now; logged {
		next[h.Self.ID]++
	}
	return next
}

// checkAge takes the ages in a peer's heartbeat, and reports whether this node may go on.
func (h *Host) checkAge(peer kv.NodeID, theirs, ours uint64) bool {
	if h.ages.of[peer] = max(h.ages.of[peer], theirs); ours > h.ages.of[h.Self.ID] {
		h.halt(fmt.Errorf("the directory is an old copy: node %d has heard from a later state of it. %s", peer, rangestore.Remedy))
	}
	return !h.halted
}
