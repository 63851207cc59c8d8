package host

import (
	"time"

	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
)

// disk has one job writing logs and one applying, for all ranges. Whatever
// gathers during one job is the next, so the busier a node, the fewer syncs
// each write costs.
type disk struct {
	logging, applying    busy
	logBatch, applyBatch *rangestore.Batch
}

type busy struct {
	on    bool
	since time.Duration
}

func (b busy) stalled(now time.Duration) bool { return b.on && now-b.since > liveness.StallAfter }

func (h *Host) watchDisk() {
	stalled := h.disk.logging.stalled(h.env.Now) || h.disk.applying.stalled(h.env.Now)
	if stalled && !h.env.Support.Stalled {
		h.Logger.Warn("the disk does not respond, so this node gives up leading", "for", liveness.StallAfter)
	}
	h.env.Support.Stalled = stalled
}

func (h *Host) startDisk() {
	if !h.disk.logging.on && len(h.env.Appends) > 0 {
		h.disk.logging = busy{on: true, since: h.env.Now}
		appends := take(&h.env.Appends)
		h.Driver.Run(LogLane, func() func() {
			writeLogs(h.disk.logBatch, appends)
			return func() { h.logged(appends) }
		})
	}
	if !h.disk.applying.on && len(h.env.Applies) > 0 {
		h.disk.applying = busy{on: true, since: h.env.Now}
		applies := take(&h.env.Applies)
		h.Driver.Run(ApplyLane, func() func() {
			apply(h.disk.applyBatch, applies)
			return func() { h.applied(applies) }
		})
	}
}

func writeLogs(batch *rangestore.Batch, appends []*replica.Append) {
	sync := false
	for _, a := range appends {
		if batch.Large() {
			batch.Commit(false)
		}
		a.Write(batch)
		sync = sync || a.Sync
	}
	batch.Commit(sync)
}

// apply needs no sync, since the log covers it. But a split's child must not
// tell its leader of data that a crash could take back.
func apply(batch *rangestore.Batch, applies []*replica.Apply) {
	sync := false
	for _, a := range applies {
		if batch.Large() {
			batch.Commit(false)
		}
		a.Run(batch)
		sync = sync || len(a.Children) > 0
	}
	batch.Commit(sync)
}

func (h *Host) logged(appends []*replica.Append) {
	h.disk.logging.on = false
	for _, a := range appends {
		r := h.replicas.byID[a.Replica.ID()]
		r.Appended(a)
		h.replicas.touch(r)
		if a.Installs != nil {
			h.replicas.refile(r)
			h.installed(a.Installs)
		}
	}
}

func (h *Host) applied(applies []*replica.Apply) {
	h.disk.applying.on = false
	for _, a := range applies {
		r := h.replicas.byID[a.Replica.ID()]
		r.Applied(a)
		h.replicas.refile(r)
		h.replicas.touch(r)
		for _, child := range a.Children {
			h.bear(child, r.Term() != 0)
		}
		for _, pinned := range a.Pinned {
			h.startDigest(r.ID(), pinned)
		}
	}
}
