package eval

import (
	"bytes"
	"iter"
	"unsafe"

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
	// Writing and Indexing are exact only for a read that has waited its turn on the loop.
	Writing  kv.Revision
	Indexing *Indexing
}

// Scope returns the range's.
func (s *State) Scope() Scope {
	scope := Scope{Span: s.Descriptor.Span, Erasures: s.Erasures, Horizon: s.History.Horizon, Writing: s.Pending.Write}
	if len(s.Indexing.Indexes) > 0 {
		scope.Indexing = new(s.Indexing)
	}
	return scope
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
	page   []byte
	merger merger
}

// Read serves a get, or a page of a scan, a query or changes. It answers kv.Locked if
// a transaction must first be settled.
func (r *Reader) Read(view *rangestore.View, scope Scope, request *kv.Request) kv.Reply {
	var state State
	if collected(view, request, &state) {
		return Gone(request.OldestRead(), &state)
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
	case request.Branch == nil:
		return r.scan(view, scope, request)
	case request.Key < scope.Span.Start:
		return kv.Reply{Code: kv.Straddles, Resume: scope.Span.Start}
	case request.End > scope.Span.End:
		return kv.Reply{Code: kv.Straddles, Resume: scope.Span.End}
	case request.Op == kv.OpQuery:
		return r.query(view, scope, &state, request)
	}
	return r.merged(view, scope, request)
}

// collected reports whether a read is of history that has gone, and for any read of the past loads the range's
// state. That comes from the view itself, so no collection can slip in between the check and the read.
func collected(view *rangestore.View, request *kv.Request, state *State) bool {
	oldest := request.OldestRead()
	if oldest != 0 {
		*state, _ = LoadState(view, request.Range)
	}
	return oldest < state.History.Horizon
}

// Rewind serves a get of the past, given a later version of its key from before the view was made.
func (s *Scope) Rewind(view *rangestore.View, request *kv.Request, later rangestore.Version) kv.Reply {
	var state State
	if collected(view, request, &state) {
		return Gone(request.Revision, &state)
	}
	return s.Got(request, view.Before(request.Key, later, request.Revision))
}

// Gone returns the reply to a read from below a range's horizon.
func Gone(revision kv.Revision, state *State) kv.Reply {
	return kv.Failure(kv.Errorf(kv.HistoryGone, "revision %d is gone: the oldest that is kept is %d", revision, state.History.Horizon))
}

// Got returns the reply to a get that found a version.
func (s *Scope) Got(request *kv.Request, version rangestore.Version) kv.Reply {
	if len(s.Erasures) > 0 {
		version = s.Erasures.Mask(request.Key, version, request.Revision)
	}
	switch {
	case blocks(version.Lock, request.Revision) || s.Erasures.undecided(request):
		return kv.Reply{Code: kv.Locked}
	case !version.Live():
		return kv.Reply{Code: kv.NotFound}
	case request.Flags&kv.KeysOnly != 0:
		version.Value = nil
	case request.Limit > 0 && int64(len(version.Value)) > request.Limit:
		return kv.Reply{Code: kv.TooLarge}
	}
	return kv.Reply{Revision: version.Revision, Value: version.Value, Stripes: version.Stripes}
}

func (r *Reader) scan(view *rangestore.View, scope Scope, request *kv.Request) kv.Reply {
	span, reverse := scope.Span.Intersect(request.Span()), request.Flags&kv.Reverse != 0
	if request.Revision == 0 && request.Limit == 0 && span != request.Span() {
		// This cannot end in one page, so the walker would discard the rows.
		return kv.Reply{Resume: request.Point().Key}
	}
	reply, page, skipped := kv.Reply{Resume: span.End}, kv.Rows(r.page[:0]), 0
	if reverse {
		reply.Resume = span.Start
	}
	for key, row := range listing(view, &scope, request, span) {
		if row.locked {
			return kv.Reply{Code: kv.Locked}
		}
		if row.live {
			page, reply.Number, reply.Stripes = row.Append(page), reply.Number+1, max(reply.Stripes, row.Stripes)
		} else {
			skipped++
		}
		if len(page) >= PageBytes || skipped >= pageSkipped || request.Limit > 0 && reply.Number == request.Limit {
			reply.Resume = row.beyond(key, reverse)
			break
		}
		// A folded row stands for its keys in the next ranges too.
		if row.folded && reverse {
			reply.Resume = min(reply.Resume, row.beyond(key, reverse))
		} else if row.folded {
			reply.Resume = max(reply.Resume, row.beyond(key, reverse))
		}
	}
	if span.Empty() {
		reply.Resume = request.Point().Key
	}
	r.page, reply.Value = page, page
	return reply
}

// listed is a row as a scan shows it. Its memory is the view's.
type listed struct {
	kv.Row
	live, locked, folded bool
}

// show makes it the row of a stored key's version. It sets each field, since copying whole structs is slower.
func (l *listed) show(request *kv.Request, key []byte, version *rangestore.Version) {
	userKey := key[kv.PrefixBytes(key):]
	l.live, l.locked, l.folded = version.Live(), blocks(version.Lock, request.Revision), false
	l.Value, l.Revision, l.Stripes, l.Expires = version.Value, version.Revision, version.Stripes, 0
	if request.Flags&kv.KeysOnly != 0 {
		l.Value = nil
	}
	if request.Flags&kv.Expiries != 0 {
		l.Expires = version.Expires
	}
	if folded := fold(request, userKey); l.live && folded != nil {
		userKey, l.Row, l.folded = folded, kv.Row{}, true
	}
	l.Key = unsafe.String(unsafe.SliceData(userKey), len(userKey))
}

// beyond returns the bound of all that the row of a stored key stands for, in the direction of the scan.
func (l *listed) beyond(key []byte, reverse bool) string {
	covered := kv.Span{Start: string(key), End: string(key) + "\x00"}
	if l.folded {
		covered = kv.Prefixed(string(key[:kv.PrefixBytes(key)+len(l.Key)]))
	}
	if reverse {
		return covered.Start
	}
	return covered.End
}

// listing yields the stored keys of a span and their rows, as a scan's options
// have them. That includes some that are not live, so that a caller can bound its work.
func listing(view *rangestore.View, scope *Scope, request *kv.Request, span kv.Span) iter.Seq2[[]byte, *listed] {
	return func(yield func([]byte, *listed) bool) {
		reverse, row := request.Flags&kv.Reverse != 0, listed{folded: true}
		for row.folded && !span.Empty() {
			row.folded = false
			for key, version := range view.Scan(span, request.Revision, reverse) {
				if len(scope.Erasures) > 0 {
					version = scope.Erasures.Mask(string(key), version, request.Revision)
				}
				if row.show(request, key, &version); !yield(key, &row) {
					return
				}
				if row.folded && reverse {
					span.End = row.beyond(key, reverse)
					break
				} else if row.folded {
					span.Start = row.beyond(key, reverse)
					break
				}
			}
		}
	}
}

// fold returns the part of a user's key that a listing shows in its place, or nil.
func fold(request *kv.Request, key []byte) []byte {
	if delimiter, from := request.Value, request.Delta; len(delimiter) > 0 && from <= int64(len(key)) {
		if i := bytes.Index(key[from:], delimiter); i >= 0 {
			return key[:int(from)+i+len(delimiter)]
		}
	}
	return nil
}
