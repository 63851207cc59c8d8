package eval

import (
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// A page of a scan ends once it has this many bytes, or has passed over this
// many keys that are not live.
const (
	PageBytes   = 256 << 10
	pageSkipped = 8192
)

// Reader serves reads from a view. It reuses its memory, so a reply is valid
// until the next read.
type Reader struct {
	page kv.Rows
}

// Read serves a get, or a page of a scan, for the range that owns span.
func (r *Reader) Read(view *rangestore.View, span kv.Span, request *kv.Request) kv.Reply {
	if request.Revision != 0 {
		// The horizon comes from the view itself, so no collection can slip in
		// between the check and the read.
		if state, _ := LoadState(view, request.Range); request.Revision < state.History.Horizon {
			return kv.Failure(kv.Errorf(kv.HistoryGone, "revision %d is gone: the oldest that is kept is %d",
				request.Revision, state.History.Horizon))
		}
	}
	if request.Op == kv.OpScan {
		return r.scan(view, span, request)
	}
	return Got(view.Get(request.Key, request.Revision))
}

// Got returns the reply to a get that found a version.
func Got(version rangestore.Version) kv.Reply {
	if !version.Live() {
		return kv.Reply{Code: kv.NotFound}
	}
	return kv.Reply{Revision: version.Revision, Value: version.Value}
}

func (r *Reader) scan(view *rangestore.View, owned kv.Span, request *kv.Request) kv.Reply {
	span, reverse := owned.Intersect(request.Span()), request.Flags&kv.Reverse != 0
	reply := kv.Reply{Resume: span.End}
	if reverse {
		reply.Resume = span.Start
	}
	if request.Revision == 0 && request.Limit == 0 && span != request.Span() {
		// This cannot end in one page, so the walker would discard the rows.
		reply.Resume = request.Point().Key
		return reply
	}
	if cap(r.page) > 4*PageBytes {
		r.page = nil
	}
	page, skipped := r.page[:0], 0
	for key, version := range view.Scan(span, request.Revision, reverse) {
		switch {
		case !version.Live():
			skipped++
		case request.Flags&kv.KeysOnly != 0:
			version.Value = nil
			fallthrough
		default:
			page = page.Add(key, version.Value, version.Revision)
			reply.Number++
		}
		if len(page) >= PageBytes || skipped >= pageSkipped || request.Limit > 0 && reply.Number == request.Limit {
			if reply.Resume = string(key); !reverse {
				reply.Resume += "\x00"
			}
			break
		}
	}
	r.page, reply.Value = page, page
	return reply
}
