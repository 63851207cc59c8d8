package host

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/upkeep"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

const (
	// awaitFor is how long an OpAwait is held, and so how often an idle watch makes progress.
	awaitFor = time.Second
	// watchedFor is how long a range keeps its feed after a watcher last asked.
	watchedFor = 10 * time.Second
)

// watched is a range that has watchers, for one term of its leader.
type watched struct {
	replica *member
	term    uint64
	// feed is nil until an apply has reported all that it wrote. It is of keys up to end.
	feed     *upkeep.Feed
	end      string
	askedAt  time.Duration
	awaiting []awaiting
}

type awaiting struct {
	*kv.Call
	since time.Duration
}

// feeds are the node's watched ranges, and the memory of their feeds.
type feeds struct {
	list  []*watched
	bytes int
}

func (h *Host) watched(r *member) *watched {
	if r.watched == nil || r.watched.term != r.Term() {
		r.watched = &watched{replica: r, term: r.Term()}
		h.feeds.list = append(h.feeds.list, r.watched)
		r.ReportWrites(true)
	}
	r.watched.askedAt = h.env.Now
	return r.watched
}

// recent returns what a range in a state has written after a revision, unless only the store knows.
func (w *watched) recent(state *eval.State, after kv.Revision) (upkeep.Recent, bool) {
	switch {
	case state.Newest <= after:
		return nil, true
	case w.feed == nil || w.end != state.Descriptor.Span.End:
		return nil, false
	}
	return w.feed.After(after)
}

// feed takes an apply, before the replica does.
func (h *Host) feed(w *watched, a *replica.Apply) {
	before := w.replica.State()
	if w.feed != nil {
		h.feeds.bytes -= w.feed.Bytes()
	}
	switch end := a.State.Descriptor.Span.End; {
	case !a.Watched || w.term != w.replica.Term() || end > before.Descriptor.Span.End:
		w.feed = nil
	case w.feed == nil:
		w.feed = upkeep.NewFeed(before.Newest)
		fallthrough
	default:
		if w.end = end; len(a.Written) > 0 {
			w.feed.Add(h.env.Now, a.Written, a.State.Newest)
		}
		w.feed.Trim(h.env.Now, h.QueueBytes/2-h.feeds.bytes)
		h.feeds.bytes += w.feed.Bytes()
	}
	if len(w.awaiting) == 0 || len(a.Written) == 0 && a.Watched {
		return
	}
	keys := make([]string, len(a.Written))
	for i := range keys {
		keys[i] = a.Written[i].Key
	}
	slices.Sort(keys)
	h.tell(w, &a.State, h.takeAwaiting(w, func(call awaiting) bool {
		i, _ := slices.BinarySearch(keys, call.Key)
		end, _ := slices.BinarySearch(keys, call.End)
		return !a.Watched || slices.ContainsFunc(keys[i:max(i, end)], call.Region().Contains)
	})...)
}

func (h *Host) takeAwaiting(w *watched, due func(awaiting) bool) (calls []*kv.Call) {
	w.awaiting = slices.DeleteFunc(w.awaiting, func(call awaiting) bool {
		if !due(call) {
			return false
		}
		h.env.QueuedBytes, calls = h.env.QueuedBytes-call.Size(), append(calls, call.Call)
		return true
	})
	return calls
}

func (h *Host) await(r *member, call *kv.Call) {
	w := h.watched(r)
	switch recent, ok := w.recent(r.State(), call.After()); {
	case !ok || call.End > r.span.End:
		call.Answer(kv.Reply{Routes: []kv.Route{r.Route()}})
	case recent.Touches(call.Region(), call.After()):
		h.tell(w, r.State(), call)
	default:
		h.env.QueuedBytes += call.Size()
		w.awaiting = append(w.awaiting, awaiting{call, h.env.Now})
	}
}

// tell answers OpAwaits with their changes up to a state's newest write, where it can. That needs
// neither the oracle nor the lease: whatever the range applies later has a higher revision, or is Unsettled now.
func (h *Host) tell(w *watched, state *eval.State, calls ...*kv.Call) {
	var pages []feedPage
	for _, call := range calls {
		recent, ok := w.recent(state, call.After())
		if !ok || len(recent) == 0 || call.Flags&kv.KeysOnly != 0 ||
			call.End > state.Descriptor.Span.End || state.Unsettled(call.Span(), state.Newest) {
			call.Answer(kv.Reply{})
			continue
		}
		call.Revision = state.Newest
		pages = append(pages, feedPage{call, recent, state.Descriptor.Span})
	}
	h.sendPages(pages...)
}

// feedPage is a call for changes that a range with a span can answer from its feed.
type feedPage struct {
	*kv.Call
	recent upkeep.Recent
	owned  kv.Span
}

func (h *Host) sendPages(pages ...feedPage) {
	if len(pages) == 0 {
		return
	}
	h.Driver.Run(ReadLane, func() func() {
		scratch := readScratches.Get().(*readScratch)
		defer readScratches.Put(scratch)
		for _, page := range pages {
			if page.From.Backlogged() {
				h.refuse(page.Call)
				continue
			}
			reply := page.recent.Changes(scratch.changes[:0], page.owned, &page.Request)
			scratch.changes = reply.Value
			page.Answer(reply)
		}
		return nil
	})
}

// serveChanges takes an OpChanges that has waited for the writes in flight. It
// reports whether the store must answer it.
func (h *Host) serveChanges(read replica.Read) bool {
	call, r := read.Call, h.replicas.byID[read.Call.Range]
	switch {
	case r == nil || r.Term() == 0 || !read.Ticket.Valid():
		h.redirect(call)
		return false
	case call.OldestRead() < r.State().History.Horizon:
		call.Answer(eval.Gone(call.After(), r.State()))
		return false
	case r.State().Unsettled(call.Span(), call.Revision):
		r.Block(read)
		h.replicas.touch(r)
		return false
	}
	recent, ok := h.watched(r).recent(r.State(), call.After())
	switch {
	case !ok:
		return true
	case len(recent) == 0:
		call.Answer(recent.Changes(nil, read.Ticket.Span, &call.Request))
	default:
		h.sendPages(feedPage{call, recent, read.Ticket.Span})
	}
	return false
}

func (h *Host) tickFeeds() {
	h.feeds.list = slices.DeleteFunc(h.feeds.list, func(w *watched) bool {
		r, now := w.replica, h.env.Now
		over := r.watched != w || r.Term() != w.term || now-w.askedAt > watchedFor
		for _, call := range h.takeAwaiting(w, func(call awaiting) bool { return over || now-call.since >= awaitFor || call.End > r.span.End }) {
			call.Answer(kv.Reply{})
		}
		if w.feed != nil {
			h.feeds.bytes -= w.feed.Bytes()
			if w.feed.Trim(now, h.QueueBytes); !over {
				h.feeds.bytes += w.feed.Bytes()
			}
		}
		if over && r.watched == w {
			r.watched = nil
			r.ReportWrites(false)
		}
		return over
	})
}
