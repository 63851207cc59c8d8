package salvage

import (
	"context"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

// replayBytes bounds the entries that are read at once.
const replayBytes = 4 << 20

// replica is a survivor's copy of a range, and the log that it has yet to apply.
type replica struct {
	on      *survivor
	state   eval.State
	machine *eval.Machine
	log     []logged
	// committed is the last entry that this node knew to be.
	committed rangestore.Position
}

type logged struct {
	rangestore.Position
	bytes int
}

func (r *replica) id() kv.RangeID { return r.state.Descriptor.ID }

func (r *replica) span() kv.Span { return r.state.Descriptor.Span }

func (r *replica) loadLog(view *rangestore.View, hard rangestore.HardState) {
	self, _ := r.state.Descriptor.ReplicaOn(r.on.id)
	for at, bytes := range view.LogOutline(r.id(), r.state.Applied.Index) {
		// The hard state may be that of a newer replica, which has no data yet.
		if r.log = append(r.log, logged{at, bytes}); at.Index <= hard.Commit && hard.Replica == self.ID {
			r.committed = at
		}
	}
}

func (r *replica) last() rangestore.Position {
	if len(r.log) == 0 {
		return r.state.Applied
	}
	return r.log[len(r.log)-1].Position
}

func (r *replica) hasLogged(at rangestore.Position) bool {
	return slices.ContainsFunc(r.log, func(l logged) bool { return l.Position == at })
}

// replay applies the log through an index, or up to a merge that mayMerge turns
// down. It returns every descriptor that the range and its new children came to have.
func (r *replica) replay(ctx context.Context, through uint64, mayMerge func() bool) (descriptors []kv.Descriptor, _ error) {
	batch := r.on.Store.NewBatch()
	for r.state.Applied.Index < through {
		for _, entry := range r.nextEntries(through) {
			if p, ok := eval.ProtocolOf(entry); ok && !kv.Spoken.Has(p) {
				return nil, fmt.Errorf("%s cannot be read, since %w", r.on.Path, kv.Spoken.Check(p))
			}
			if ctx.Err() != nil || r.merges(entry) && !mayMerge() {
				return descriptors, ctx.Err()
			}
			applied := r.machine.Apply(batch, []*raftpb.Entry{entry}, false)
			batch.Commit(applied.Durable || r.on.Store.Buffered() >= 1)
			descriptors = append(descriptors, r.follow(&applied)...)
		}
	}
	return descriptors, nil
}

func (r *replica) nextEntries(through uint64) []*raftpb.Entry {
	last, bytes := r.log[0].Index, 0
	for _, l := range r.log {
		if bytes += l.bytes; bytes > replayBytes || l.Index > through {
			break
		}
		last = l.Index
	}
	return r.on.Store.Entries(r.id(), r.log[0].Index, last)
}

// merges reports whether the next entry would take in the range's right neighbour.
func (r *replica) merges(entry *raftpb.Entry) bool {
	if r.state.Change.Phase != change.MergePlanned {
		return false
	}
	command, err := eval.DecodeCommand(entry.GetData())
	return err == nil && command.Kind == eval.Change && command.Change.Kind == change.CommitMerge
}

// follow takes what came of one entry, and returns the descriptors that it made.
func (r *replica) follow(applied *eval.Applied) (made []kv.Descriptor) {
	for _, pinned := range applied.Pinned {
		pinned.View.Close()
	}
	if desc := applied.State.Descriptor; desc.Epoch != r.state.Descriptor.Epoch {
		r.on.replicas.Set(desc.Span, r)
		made = append(made, desc)
	}
	for _, child := range applied.Children {
		r.on.add(child)
		made = append(made, child.Descriptor)
	}
	r.state, r.log = applied.State, r.log[1:]
	return made
}
