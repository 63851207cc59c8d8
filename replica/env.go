package replica

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

// Env is what all the replicas of a node share. The host keeps it current.
type Env struct {
	Node     kv.NodeID
	Now      time.Duration
	Settings *kv.Settings
	Protocol kv.Protocol
	Support  *liveness.Table
	Rand     *rand.Rand
	Logger   *slog.Logger
	// StoredEntries reads the entries from first through last.
	StoredEntries func(id kv.RangeID, first, last uint64) []*raftpb.Entry

	// Writing has the keys of the writes in flight.
	Writing KeyFilter
	// QueuedBytes counts the memory of the calls that replicas hold.
	QueuedBytes int
	// LogBytes counts the entries in appends and applies under way. While it is
	// over LogBudget, followers take no more.
	LogBytes, LogBudget int
	// CatchUpBytes is how much more leaders may read of their logs for followers.
	CatchUpBytes int64
	// Elections counts the terms in which a replica has become leader.
	Elections uint64

	// proposal is memory to encode entries in, since Raft copies what it is given.
	proposal []byte

	Effects
}

// Effects are what replicas need done. The host empties the lists.
type Effects struct {
	// Messages may be sent at once.
	Messages []Message
	// Appends are written in order, and then each is passed to Appended.
	Appends []*Append
	// Applies are run in order, and then each is passed to Applied.
	Applies []*Apply
	// Reads have waited for all that they must, and may now be served.
	Reads []Read
	// Redirects are calls that this replica did not and will not act on.
	Redirects []*kv.Call
	// Released are calls that were held, and are to be dispatched afresh.
	Released         []*kv.Call
	Doubts, Releases []Doubt
	ReadIndexes      []ReadIndexNeed
	// Snapshots are followers that the log can no longer catch up.
	Snapshots []SnapshotNeed
}

// Append is a change to a replica's log and hard state.
type Append struct {
	Replica *Replica
	// Installs is set if it replaces the replica with a snapshot.
	Installs *Snapshot

	hard    *rangestore.HardState
	entries []*raftpb.Entry
	// replaces, unless zero, is the last of the entries that give way to those.
	replaces uint64
	// truncates, unless zero, is the first of the entries that go, up to truncated.
	truncates uint64
	truncated rangestore.Position
	responses []*raftpb.Message
}

// Durable reports whether the change will be synced.
func (a *Append) Durable() bool { return a.hard != nil }

// Write adds the change to a batch. It runs off the loop.
func (a *Append) Write(batch *rangestore.LogBatch) {
	id := a.Replica.id
	if a.Installs != nil {
		// This comes first, since the hard state's commit index vouches for it.
		batch.Commit(false)
		a.Installs.Tables.Ingest()
	}
	if a.hard != nil {
		batch.SetHardState(id, *a.hard)
	}
	if a.truncates != 0 {
		batch.Truncate(id, a.truncates, a.truncated)
	}
	if a.replaces != 0 {
		batch.DropEntries(id, a.entries[0].GetIndex(), a.replaces)
	}
	if len(a.entries) > 0 {
		batch.AddEntries(id, a.entries)
	}
}

// Apply is some committed entries of a replica.
type Apply struct {
	Replica *Replica
	// Applied is set by Run.
	eval.Applied

	machine   *eval.Machine
	watched   bool
	entries   []*raftpb.Entry
	responses []*raftpb.Message
}

// Run adds the entries' effects to a batch. It runs off the loop.
func (a *Apply) Run(batch *rangestore.Batch) {
	a.Applied = a.machine.Apply(batch, a.entries, a.watched)
}

// Protocols yields that of each command.
func (a *Apply) Protocols(yield func(kv.Protocol) bool) {
	for _, entry := range a.entries {
		if p, ok := eval.ProtocolOf(entry); ok && !yield(p) {
			return
		}
	}
}

// Read is a read that may be served from any view pinned from now on, provided
// that its ticket is still valid after the pinning.
type Read struct {
	Call   *kv.Call
	Ticket Ticket
	// unlocks, unless zero, is one more than the leader's count when it let the read go.
	unlocks uint64
}
