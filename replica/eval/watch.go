package eval

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// Unsettled reports whether a transaction or an erasure has yet to show all that
// it changed in a span up to a revision.
func (s *State) Unsettled(span kv.Span, through kv.Revision) bool {
	return blocks(s.Pending.Write, through) ||
		slices.ContainsFunc(s.Erasures, func(e Erasure) bool { return e.Revision <= through && e.Overlaps(span) })
}

// changes returns a page of an OpChanges, in the order of keys, from the rows
// and their history. If one key has too many, it ends the page before that key,
// and lowers the revision to read up to.
func (r *Reader) changes(view *rangestore.View, span kv.Span, request *kv.Request) kv.Reply {
	reply := kv.Reply{Revision: request.Revision, Resume: span.End}
	var keys []string
	skipped := 0
	for key, version := range view.Newest(request.Region().Within(span)) {
		if len(keys) == pageSkipped || skipped == 8*pageSkipped {
			reply.Resume = string(key)
			break
		}
		if skipped++; version.Revision > request.After() {
			keys = append(keys, string(key))
		}
	}
	page := kv.Changes(r.page[:0])
	for _, key := range keys {
		before := len(page)
		if before >= PageBytes {
			reply.Resume = key
			break
		}
		for version := view.Get(key, request.Revision); version.Revision > request.After(); version = view.Get(key, version.Revision-1) {
			if len(page)-before >= 4*PageBytes {
				page, reply.Resume, reply.Revision = page[:before], key, request.After()+(version.Revision-request.After()+1)/2
				r.page, reply.Value = page, page
				return reply
			}
			page = page.Add(version.Row(kv.UserKey(key)), version.Deleted)
		}
	}
	r.page, reply.Value = page, page
	return reply
}
