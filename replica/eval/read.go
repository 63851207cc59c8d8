package eval

import (
	"bytes"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// A page of a scan ends once it has this many bytes, or has passed over this
// many keys that are not live.
const (
	PageBytes   = 256 << 10
	pageSkipped = 8192
)

// Scope is what a read must know of its range, besides what the store shows.
type Scope struct {
	Span     kv.Span
	Erasures Erasures
	// Horizon may be behind the range's.
	Horizon kv.Revision
}

// Scope returns the range's.
func (s *State) Scope() Scope {
	return Scope{Span: s.Descriptor.Span, Erasures: s.Erasures, Horizon: s.History.Horizon}
}

// Settles reports whether a key's newest version is all that a get needs. One
// that is absent may have had its history collected.
func (s *Scope) Settles(request *kv.Request, newest rangestore.Version) bool {
	at := request.Revision
	return at == 0 || at >= s.Horizon && newest.Revision != 0 && newest.Revision <= at
}

// Reader serves reads from a view. It reuses its memory, so a reply is valid
// until the next read.
type Reader struct {
	page []byte
}

// Read serves a get, or a page of a scan or of changes. It answers kv.Locked if
// a transaction must first be settled.
func (r *Reader) Read(view *rangestore.View, scope Scope, request *kv.Request) kv.Reply {
	if oldest := request.OldestRead(); oldest != 0 {
		// The horizon comes from the view itself, so no collection can slip in
		// between the check and the read.
		if state, _ := LoadState(view, request.Range); oldest < state.History.Horizon {
			return Gone(oldest, &state)
		}
	}
	if cap(r.page) > 4*PageBytes {
		r.page = nil
	}
	switch {
	case request.Op == kv.OpGet:
		return scope.Got(request, view.Get(request.Key, request.Revision))
	case request.Op == kv.OpChanges:
		return r.changes(view, scope.Span.Intersect(request.Span()), request)
	case scope.Erasures.undecided(request):
		return kv.Reply{Code: kv.Locked}
	}
	return r.scan(view, scope, request)
}

// Gone returns the reply to a read from below a range's horizon.
func Gone(revision kv.Revision, state *State) kv.Reply {
	return kv.Failure(kv.Errorf(kv.HistoryGone, "revision %d is gone: the oldest that is kept is %d", revision, state.History.Horizon))
}

// Got returns the reply to a get that found a version.
func (s *Scope) Got(request *kv.Request, version rangestore.Version) kv.Reply {
	switch version = s.Erasures.Mask(request.Key, version, request.Revision); {
	case blocks(version.Lock, request.Revision) || s.Erasures.undecided(request):
		return kv.Reply{Code: kv.Locked}
	case !version.Live():
		return kv.Reply{Code: kv.NotFound}
	}
	return kv.Reply{Revision: version.Revision, Value: version.Value}
}

func (r *Reader) scan(view *rangestore.View, scope Scope, request *kv.Request) kv.Reply {
	span, reverse := scope.Span.Intersect(request.Span()), request.Flags&kv.Reverse != 0
	if request.Revision == 0 && request.Limit == 0 && span != request.Span() {
		// This cannot end in one page, so the walker would discard the rows.
		return kv.Reply{Resume: request.Point().Key}
	}
	var reply kv.Reply
	page, skipped := kv.Rows(r.page[:0]), 0
	full := func() bool {
		return len(page) >= PageBytes || skipped >= pageSkipped || request.Limit > 0 && reply.Number == request.Limit
	}
	for !span.Empty() && !full() {
		covered := span
		for key, version := range view.Scan(span, request.Revision, reverse) {
			if len(scope.Erasures) > 0 {
				version = scope.Erasures.Mask(string(key), version, request.Revision)
			}
			if blocks(version.Lock, request.Revision) {
				return kv.Reply{Code: kv.Locked}
			}
			if request.Flags&kv.KeysOnly != 0 {
				version.Value = nil
			}
			if !version.Live() {
				skipped++
			} else if folded := fold(request, key); folded != nil {
				page, reply.Number, covered = page.Add(folded, nil, 0), reply.Number+1, kv.Prefixed(string(folded))
				break
			} else {
				page, reply.Number = page.Add(key, version.Value, version.Revision), reply.Number+1
			}
			if full() {
				covered = kv.Span{Start: string(key), End: string(key) + "\x00"}
				break
			}
		}
		if reverse {
			span.End, reply.Resume = covered.Start, covered.Start
		} else {
			span.Start, reply.Resume = covered.End, covered.End
		}
	}
	if reply.Resume == "" {
		reply.Resume = request.Point().Key // the span was empty
	}
	r.page, reply.Value = page, page
	return reply
}

// fold returns the part of a key that a listing shows in its place, or nil.
func fold(request *kv.Request, key []byte) []byte {
	if delimiter, from := request.Value, int(request.Delta); len(delimiter) > 0 && from <= len(key) {
		if i := bytes.Index(key[from:], delimiter); i >= 0 {
			return key[:from+i+len(delimiter)]
		}
	}
	return nil
}
