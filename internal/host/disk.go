package host

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

const (
	// probeAfter is how long a disk may go unused before it is synced just to see
	// that it responds. A node with a hung disk must not go on being supported.
	probeAfter = 1500 * time.Millisecond
	// checkpointEvery bounds what a restart has to apply again.
	checkpointEvery = 5 * time.Second
)

// disk has one job writing logs, one applying and one making a checkpoint, for
// all ranges. Whatever gathers during one job is the next, so the busier a
// node, the fewer syncs each write costs.
type disk struct {
	logging, applying, checkpointing busy
	logBatch                         *rangestore.LogBatch
	applyBatch                       *rangestore.Batch
	// expecting is set when an entry that must wait for a checkpoint is to come.
	// One made now keeps that wait short.
	expecting bool
}

type busy struct {
	on    bool
	since time.Duration
	// seen is the Progress of the job's batch at since.
	seen uint64
}

// stalled tells a job that is stuck from one that is long, or waits for a long checkpoint.
func (b *busy) stalled(now time.Duration, progress uint64) bool {
	if b.on && progress != b.seen {
		b.seen, b.since = progress, now
	}
	return b.on && now-b.since > liveness.StallAfter
}

func (h *Host) watchDisk() {
	d := &h.disk
	stalled := d.logging.stalled(h.env.Now, d.logBatch.Progress()) || d.applying.stalled(h.env.Now, d.applyBatch.Progress())
	if stalled && !h.env.Support.Stalled {
		h.Logger.Warn("the disk does not respond, so this node gives up leading", "for", liveness.StallAfter)
	}
	h.env.Support.Stalled = stalled
}

func (h *Host) startDisk() {
	if !h.disk.logging.on {
		h.startLogging()
	}
	if !h.disk.checkpointing.on {
		if removals := h.removals.due(); len(removals) > 0 {
			h.startCheckpoint(removals)
		}
	}
	if !h.disk.applying.on && len(h.env.Applies) > 0 && h.canApply(h.env.Applies) {
		applies := take(&h.env.Applies)
		h.disk.applying = busy{on: true, since: h.env.Now, seen: h.disk.applyBatch.Progress()}
		h.Driver.Run(ApplyLane, func() func() {
			apply(h.disk.applyBatch, applies)
			return func() { h.applied(applies) }
		})
	}
}

func (h *Host) considerCheckpoint() {
	if c := h.disk.checkpointing; !c.on &&
		(h.Store.Buffered() >= 1 || h.env.Now-c.since >= checkpointEvery || h.disk.expecting && h.Store.Buffered() >= 1.0/16) {
		h.startCheckpoint(nil)
	}
}

func (h *Host) startCheckpoint(removals []*removal) {
	h.disk.checkpointing, h.disk.expecting = busy{on: true, since: h.env.Now}, false
	h.Driver.Run(CheckpointLane, func() func() {
		h.Store.Checkpoint()
		for _, removal := range removals {
			removal.write(h.Store.NewBatch())
		}
		return func() {
			h.disk.checkpointing.on = false
			h.removed(removals)
		}
	})
}

func (h *Host) startLogging() {
	probe := h.env.Now-h.disk.logging.since > probeAfter
	if len(h.env.Appends) == 0 && !probe {
		return
	}
	appends, batch := take(&h.env.Appends), h.disk.logBatch
	h.disk.logging = busy{on: true, since: h.env.Now, seen: batch.Progress()}
	var ages map[kv.NodeID]uint64
	if logs := slices.ContainsFunc(appends, (*replica.Append).Durable); logs || probe {
		ages = h.nextAges(logs)
	}
	h.Driver.Run(LogLane, func() func() {
		for _, a := range appends {
			if batch.Large() {
				batch.Commit(false)
			}
			a.Write(batch)
		}
		if ages != nil {
			batch.SetNodeRecord(agesRecord, kv.JSON(ages))
		}
		batch.Commit(probe)
		return func() {
			h.ages.of[h.Self.ID] = max(h.ages.of[h.Self.ID], ages[h.Self.ID])
			h.logged(appends)
		}
	})
}

// apply seldom needs a sync, since the log covers it.
func apply(batch *rangestore.Batch, applies []*replica.Apply) {
	sync := false
	for _, a := range applies {
		if batch.Large() {
			batch.Commit(false)
		}
		a.Run(batch)
		sync = sync || a.Durable
	}
	batch.Commit(sync)
}

func (h *Host) logged(appends []*replica.Append) {
	h.disk.logging.on = false
	for _, a := range appends {
		r := h.replicas.of(a.Replica)
		r.Appended(a)
		h.replicas.touch(r)
		if a.Installs != nil {
			if a.Installs.Absorbs != 0 {
				h.absorb(a.Installs.Absorbs)
			}
			h.refile(r)
			h.installed(a.Installs)
		}
	}
}

func (h *Host) applied(applies []*replica.Apply) {
	h.disk.applying.on = false
	for _, a := range applies {
		r := h.replicas.of(a.Replica)
		if r.watched != nil {
			h.feed(r.watched, a)
		}
		if r.expiring != nil {
			r.expiring.wrote(a.Written)
		}
		r.Applied(a)
		for _, id := range a.Absorbed {
			h.absorb(id)
		}
		h.refile(r)
		h.replicas.touch(r)
		h.disk.expecting = h.disk.expecting || a.State.Change.Phase == change.SplitPlanned
		for _, child := range a.Children {
			h.bear(child, h.leadsAtBirth(r, &child))
		}
		for _, pinned := range a.Pinned {
			h.startDigest(r.ID(), pinned)
		}
	}
	h.considerCheckpoint()
}

// leadsAtBirth reports whether this node is the one to campaign for a split's child.
func (h *Host) leadsAtBirth(parent *member, child *eval.State) bool {
	if c := &child.Change; c.Move.To != 0 && !c.Placed() {
		return c.Move.To == h.Self.ID
	}
	return parent.Term() != 0
}
