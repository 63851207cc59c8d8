package host

import (
	"slices"
	"sync"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

const (
	// readsPerJob share one view. It is small enough that a run of long scans
	// spreads over the read lane's workers.
	readsPerJob = 32
	// maxQueuedReads bounds the read lane.
	maxQueuedReads = 1 << 16
	// maxPromptBytes bounds a value that is copied on the loop, or ahead of a stream's other calls.
	maxPromptBytes = 16 << 10
)

// readScratch is memory that serving reads can use again.
type readScratch struct {
	eval.Reader
	gets    []replica.Read
	changes kv.Changes
}

// uncached is a read that needs a view. If it is a get, it has either found the key's newest version in memory, or missed.
type uncached struct {
	replica.Read
	newest rangestore.Version
	missed bool
	miss   rangestore.Miss
}

var readScratches = sync.Pool{New: func() any { return new(readScratch) }}

// Intake takes calls that have just arrived, on any goroutine. It answers the
// gets that are in memory and have nothing to wait for, and starts the other such
// reads. It returns the calls that are left for Submit, in the same memory.
func (h *Host) Intake(now time.Duration, calls []*kv.Call) (rest []*kv.Call) {
	scratch := readScratches.Get().(*readScratch)
	defer readScratches.Put(scratch)
	var slow []uncached
	var gate *replica.Gate
	var gateOf kv.RangeID
	rest = calls[:0]
	h.Counters.count(calls)
	for _, call := range calls {
		if err := call.Open(); err != nil {
			call.Fail(err)
			continue
		}
		if call.Op != kv.OpGet && call.Op != kv.OpScan || uint64(call.Revision) > h.known.Load() {
			rest = append(rest, call)
			continue
		}
		if call.Range != gateOf {
			found, _ := h.replicas.gates.Load(call.Range)
			gate, _ = found.(*replica.Gate)
			gateOf = call.Range
		}
		switch ticket, ok := gate.Admit(now, &call.Request, &h.env.Writing); {
		case !ok:
			rest = append(rest, call)
		case call.Op == kv.OpGet:
			scratch.gets = append(scratch.gets, replica.Read{Call: call, Ticket: ticket})
		default:
			slow = append(slow, uncached{Call: call, Ticket: ticket})
		}
	}
	slow, voided := h.serveCached(scratch.gets, slow)
	h.queueReads(slow)
	for _, read := range voided {
		rest = append(rest, read.Call)
	}
	scratch.gets = emptied(scratch.gets)
	return rest
}

func (h *Host) startReads() {
	slow, voided := h.serveCached(slices.DeleteFunc(take(&h.env.Reads), func(read replica.Read) bool {
		return read.Call.Op == kv.OpChanges && !h.serveChanges(read)
	}), nil)
	h.queueReads(slow)
	for _, read := range voided {
		h.putOff(read)
	}
}

// putOff takes a read whose ticket was void, or that met a lock. One of the newest
// state then takes a revision, so that later locks cannot hold it up for ever.
func (h *Host) putOff(read replica.Read) {
	switch call, r := read.Call, h.replicas.byID[read.Call.Range]; {
	case r == nil || !read.Ticket.Valid():
		h.env.Released = append(h.env.Released, call)
	case call.Revision == 0 && r.Term() != 0:
		call.Flags |= kv.Stamped
		h.awaitRevision(call)
	default:
		r.Block(read)
		h.replicas.touch(r)
	}
}

func (h *Host) queueReads(reads []uncached) {
	for job := range slices.Chunk(reads, readsPerJob) {
		if h.queuedReads.Load() >= maxQueuedReads {
			for _, read := range job {
				h.refuse(read.Call)
			}
			continue
		}
		h.queuedReads.Add(int64(len(job)))
		h.Driver.Run(ReadLane, func() func() {
			defer h.queuedReads.Add(-int64(len(job)))
			voided := h.serveStored(job)
			if len(voided) == 0 {
				return nil
			}
			return func() {
				for _, read := range voided {
					h.putOff(read)
				}
			}
		})
	}
}

// serveCached answers the gets that memory can, and adds the other reads to slow. It
// returns, as serveStored does, those whose ticket was void by the time that they had looked, or that met a lock.
func (h *Host) serveCached(reads []replica.Read, slow []uncached) (_ []uncached, voided []replica.Read) {
	h.Store.Prefetch(len(reads), func(i int) string { return reads[i].Call.Key })
	for _, read := range reads {
		pending := uncached{Read: read}
		if request := &read.Call.Request; request.Op == kv.OpGet {
			version, miss, ok := h.Store.Cached(request.Key)
			if pending.newest, pending.miss, pending.missed = version, miss, !ok; ok && len(version.Value) <= maxPromptBytes && read.Ticket.Settles(request, version) {
				if !h.answerRead(read, func() kv.Reply { return read.Ticket.Got(request, version) }) {
					voided = append(voided, read)
				}
				continue
			}
		}
		slow = append(slow, pending)
	}
	return slow, voided
}

// serveStored answers reads from one view.
func (h *Host) serveStored(reads []uncached) (voided []replica.Read) {
	scratch := readScratches.Get().(*readScratch)
	defer readScratches.Put(scratch)
	view := h.Store.Rows()
	defer view.Close()
	for _, read := range reads {
		if request := &read.Call.Request; !h.answerRead(read.Read, func() kv.Reply {
			if read.missed {
				if read.newest = view.Fill(request.Key, read.miss); read.Ticket.Settles(request, read.newest) {
					return read.Ticket.Got(request, read.newest)
				}
			}
			if request.Revision != 0 && read.newest.Revision > request.Revision {
				return read.Ticket.Rewind(view, request, read.newest)
			}
			return scratch.Read(view, read.Ticket.Scope, request)
		}) {
			voided = append(voided, read.Read)
		}
	}
	return voided
}

func (h *Host) answerRead(read replica.Read, look func() kv.Reply) (answered bool) {
	switch call := read.Call; {
	case !read.Ticket.Valid():
		return false
	case call.From.Backlogged():
		h.refuse(call)
	default:
		reply := look()
		if reply.Code == kv.Locked {
			return false
		}
		read.Ticket.Served(&call.Request, &reply)
		call.Answer(reply)
	}
	return true
}
