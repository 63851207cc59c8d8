package watch

import (
	"cmp"
	"slices"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

const (
	// maxGatheredBytes is about how much a watcher holds, in order to sort it.
	maxGatheredBytes = 16 << 20
	changeOverhead   = 64
	// pagesAtOnce bounds a round of pages, and awaitedAtOnce the ranges that it waits on.
	pagesAtOnce   = 64
	awaitedAtOnce = 1024
)

// Batch is what a watcher has to tell.
type Batch struct {
	// Changes are in the order of revisions and, within a batch, then of keys.
	Changes []kv.Change
	// Through is a revision up to which all changes have now been told. Only a
	// revision too large for memory is told over several batches.
	Through kv.Revision
}

// Watcher follows some regions. It is a route.Procedure that ends whenever it has a
// Batch to Take, or has failed, and can then be run again.
type Watcher struct {
	Err error

	regions  []kv.Region
	rangeEnd route.Boundaries
	// after has been told. Unless it is zero, the watcher is gathering up to through.
	after, through kv.Revision
	// stride, unless zero, is how far to gather at a time while there is too much.
	stride      kv.Revision
	rest, asked []part
	gathered    []kv.Change
	bytes       int
	// awaits is set if it is worth waiting for a change: the last batch was empty,
	// or one range has all the keys, and so can answer with the changes themselves.
	awaits bool
	// partway is set while only some of one revision has been told.
	partway bool
	ready   *Batch
}

// part is what one range is thought to have of one of the regions.
type part struct {
	kv.Span
	source uint8
}

// New starts to watch after a revision or, with zero, from now.
func New(regions []kv.Region, after kv.Revision, rangeEnd route.Boundaries) *Watcher {
	return &Watcher{regions: regions, after: after, rangeEnd: rangeEnd}
}

func (w *Watcher) parts() (parts []part) {
	for source, region := range w.regions {
		for _, span := range w.rangeEnd.Cut(region.Span) {
			parts = append(parts, part{span, uint8(source)})
		}
	}
	return parts
}

func (w *Watcher) request(op kv.Op, p part) kv.Request {
	return kv.Request{Op: op, Key: p.Start, End: p.End, Sieve: w.regions[p.source].Sieve, Delta: int64(w.after), Revision: w.through}
}

// Take returns the batch that ended the procedure. The first of a watch from now is empty.
func (w *Watcher) Take() Batch {
	batch := *w.ready
	w.ready = nil
	return batch
}

// Next implements route.Procedure.
func (w *Watcher) Next() (round []kv.Request) {
	switch {
	case w.Err != nil || w.ready != nil:
		return nil
	case w.awaits:
		return w.await()
	case w.through == 0:
		return []kv.Request{{Op: kv.OpNow}}
	}
	w.asked = slices.Clone(w.rest[:min(len(w.rest), pagesAtOnce)])
	w.rest = w.rest[len(w.asked):]
	for _, part := range w.asked {
		round = append(round, w.request(kv.OpChanges, part))
	}
	return round
}

func (w *Watcher) await() (round []kv.Request) {
	if w.asked = w.parts(); len(w.asked) == 0 { // the span is empty, so only time can pass
		w.asked = []part{{Span: w.regions[0].Span}}
	}
	for _, part := range w.asked[:min(len(w.asked), awaitedAtOnce)] {
		request := w.request(kv.OpAwait, part)
		if len(w.asked) > 1 {
			request.Flags = kv.KeysOnly
		}
		round = append(round, request)
	}
	return round
}

// Accept implements route.Procedure.
func (w *Watcher) Accept(replies []kv.Reply) {
	switch {
	case w.awaits:
		if w.awaits = false; replies[0].Code != kv.OK || replies[0].Revision == 0 {
			return // it was only a hint
		}
		w.through = replies[0].Revision
		w.takePage(w.asked[0], &replies[0])
	case w.through == 0:
		w.begin(&replies[0])
	default:
		for i := range replies {
			w.takePage(w.asked[i], &replies[i])
		}
	}
	if w.Err != nil {
		return
	}
	if w.bytes > maxGatheredBytes {
		w.sort()
		w.narrow(max(w.gathered[len(w.gathered)/2].Revision-1, w.after+1))
	}
	switch {
	case len(w.rest) == 0:
		w.awaits = w.stride == 0 && (len(w.gathered) == 0 || len(w.asked) == 1 && len(w.parts()) == 1)
		if len(w.gathered) == 0 || w.stride == 1 {
			w.stride = 0 // what was too much is behind it
		}
		w.after, w.through, w.stride, w.partway = w.through, 0, 2*w.stride, false
		w.tell(len(w.gathered))
	case w.through == w.after+1 && w.bytes > maxGatheredBytes:
		w.partway = true
		w.tell(len(w.gathered) - 1) // whether the last has More is not yet known
	}
}

// Retry forgets a failure, and what was gathered but not told. It reports whether
// that is safe, which it is not in the middle of telling one revision.
func (w *Watcher) Retry() bool {
	if w.partway {
		return false
	}
	*w = *New(w.regions, w.after, w.rangeEnd)
	return true
}

func (w *Watcher) begin(reply *kv.Reply) {
	now := reply.Revision
	switch w.Err = reply.Err(); {
	case w.Err != nil:
	case w.after > now:
		w.Err = kv.Errorf(kv.Invalid, "revision %d is in the future: the latest is %d", w.after, now)
	case w.after == 0:
		w.through = now
	default:
		if w.through, w.rest = now, w.parts(); w.stride != 0 && w.stride < now-w.after {
			w.through = w.after + w.stride
		} else {
			w.stride = 0
		}
	}
}

func (w *Watcher) takePage(part part, reply *kv.Reply) {
	if w.Err = cmp.Or(w.Err, reply.Err()); w.Err != nil {
		return
	}
	if reply.Revision < w.through {
		w.narrow(reply.Revision)
	}
	for change := range kv.Changes(reply.Value).All() {
		if change.Source = part.source; change.Revision <= w.through {
			w.gathered, w.bytes = append(w.gathered, change), w.bytes+size(change)
		}
	}
	if part.Start = reply.Resume; !part.Empty() {
		w.rest = append(w.rest, part)
	}
}

func size(change kv.Change) int { return changeOverhead + len(change.Key) + len(change.Value) }

// narrow lowers the revision to gather up to.
func (w *Watcher) narrow(through kv.Revision) {
	w.through, w.stride, w.bytes = through, through-w.after, 0
	w.gathered = slices.DeleteFunc(w.gathered, func(c kv.Change) bool { return c.Revision > through })
	for _, change := range w.gathered {
		w.bytes += size(change)
	}
}

func (w *Watcher) sort() {
	slices.SortFunc(w.gathered, func(a, b kv.Change) int {
		if a.Revision != b.Revision {
			return cmp.Compare(a.Revision, b.Revision)
		}
		return cmp.Compare(a.Key, b.Key)
	})
}

func (w *Watcher) tell(n int) {
	w.sort()
	for i := 1; i < len(w.gathered); i++ {
		w.gathered[i-1].More = w.gathered[i-1].Revision == w.gathered[i].Revision
	}
	w.ready, w.gathered, w.bytes = &Batch{Changes: w.gathered[:n], Through: w.after}, slices.Clone(w.gathered[n:]), 0
}
