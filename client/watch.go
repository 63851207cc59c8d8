package client

import (
	"context"
	"iter"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Event is a put or a delete of a key. An expiry is a delete.
type Event struct {
	Item
	Deleted bool
	// More is set if the next event is of the same transaction.
	More bool
	// Progress marks an event that has only a revision, up to which all changes have been told.
	Progress bool
}

// WatchOption modifies a Watch.
type WatchOption func(*watching)

type watching struct {
	after    *Revision
	progress bool
}

// After begins a watch with the changes that follow a revision, which must not be zero.
// To miss no change of a key that may be absent, take the revision from a scan, or from Apply.
func After(r Revision) WatchOption { return func(w *watching) { w.after = &r } }

// Progress adds an event when the watch begins with nothing to tell, and about every second while it is idle.
func Progress() WatchOption { return func(w *watching) { w.progress = true } }

// Watch yields each change of a span once, in the order of revisions, from when
// the loop begins. It waits out failovers. It ends after the first error, which
// is ErrHistoryGone if the loop falls further behind than the history kept.
func (c *Client) Watch(ctx context.Context, span Span, options ...WatchOption) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var w watching
		for _, option := range options {
			option(&w)
		}
		if w.after == nil {
			w.after = new(Revision)
		} else if *w.after == 0 {
			yield(Event{}, kv.Errorf(kv.Invalid, "a watch cannot begin after revision 0: take one from a scan, or from Apply"))
			return
		}
		for batch, err := range c.session.In(ctx).Watch(c.keyspace, span.selection(), *w.after) {
			if err != nil {
				yield(Event{}, session.WithCause(ctx, err))
				return
			}
			for _, change := range batch.Changes {
				if !yield(Event{Item: itemOf(change.Row), Deleted: change.Deleted, More: change.More}, nil) {
					return
				}
			}
			if w.progress && len(batch.Changes) == 0 && !yield(Event{Revision: batch.Through, Progress: true}, nil) {
				return
			}
		}
	}
}
