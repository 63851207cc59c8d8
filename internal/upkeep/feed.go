package upkeep

import (
	"slices"
	"sort"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

const (
	// A feed keeps its changes for feedLife, up to maxFeedBytes of them.
	feedLife       = 3 * time.Second
	maxFeedBytes   = 8 << 20
	changeOverhead = 96
)

// Feed has all that a range has written after some revision. A transaction's
// writes come when its locks are settled, so they are not in order.
type Feed struct {
	since  kv.Revision
	chunks []chunk
	bytes  int
}

// chunk is what one apply wrote. It is never modified.
type chunk struct {
	written []eval.Written
	at      time.Duration
	bytes   int
	// newest is the highest revision in it or before it.
	newest kv.Revision
}

// NewFeed starts the feed of a range that has written nothing after a revision.
func NewFeed(since kv.Revision) *Feed { return &Feed{since: since} }

// Bytes returns the memory that the feed holds.
func (f *Feed) Bytes() int { return f.bytes }

// Add takes the next writes, and the range's newest revision after them.
func (f *Feed) Add(now time.Duration, written []eval.Written, newest kv.Revision) {
	c := chunk{written: written, at: now, newest: newest}
	for i := range written {
		c.bytes += changeOverhead + len(written[i].Key) + len(written[i].Value)
	}
	f.chunks, f.bytes = append(f.chunks, c), f.bytes+c.bytes
}

// Trim drops what is old, or over a number of bytes.
func (f *Feed) Trim(now time.Duration, bytes int) {
	for len(f.chunks) > 0 && (f.bytes > min(bytes, maxFeedBytes) || now-f.chunks[0].at > feedLife) {
		f.since, f.bytes = f.chunks[0].newest, f.bytes-f.chunks[0].bytes
		f.chunks[0], f.chunks = chunk{}, f.chunks[1:]
	}
}

// Recent is part of a feed, which any goroutine may read.
type Recent []chunk

// After returns what may be after a revision, or false if the feed lacks some of that.
func (f *Feed) After(revision kv.Revision) (Recent, bool) {
	first := sort.Search(len(f.chunks), func(i int) bool { return f.chunks[i].newest > revision })
	return slices.Clone(f.chunks[first:]), revision >= f.since
}

// Touches reports whether a key of a region was written after a revision.
func (r Recent) Touches(region kv.Region, after kv.Revision) bool {
	return slices.ContainsFunc(r, func(c chunk) bool {
		return slices.ContainsFunc(c.written, func(w eval.Written) bool { return w.Revision > after && region.Contains(w.Key) })
	})
}

// Changes answers an OpChanges for the range that owns a span, in the memory of page.
func (r Recent) Changes(page kv.Changes, owned kv.Span, request *kv.Request) kv.Reply {
	region := request.Region().Within(owned)
	for _, c := range r {
		for i := range c.written {
			if w := &c.written[i]; w.Revision > request.After() && w.Revision <= request.Revision && region.Contains(w.Key) {
				page = page.Add(w.Row(kv.UserKey(w.Key)), w.Deleted)
			}
		}
	}
	return kv.Reply{Revision: request.Revision, Resume: region.End, Value: page}
}
