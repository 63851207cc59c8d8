package session

import (
	"context"
	"iter"
	"time"

	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// Watch yields the changes of a span after a revision or, with zero, from now.
// It yields a batch, perhaps empty, as soon as it has begun, and then at least
// about once a second. It ends after the first error. Outages are none: it waits them out.
func (s *Session) Watch(ctx context.Context, span kv.Span, after kv.Revision) iter.Seq2[watch.Batch, error] {
	return func(yield func(watch.Batch, error) bool) {
		if err := (&kv.Request{Op: kv.OpChanges, Key: span.Start, End: span.End}).Check(); err != nil {
			yield(watch.Batch{}, err)
			return
		}
		for w, begun := watch.New(span, after, s.rangeEnd), false; ; {
			s.perform(ctx, w)
			switch code := kv.CodeOf(w.Err); {
			case w.Err == nil:
				if begun = true; !yield(w.Take(), nil) {
					return
				}
			case begun && ctx.Err() == nil && s.ctx.Err() == nil && (code == kv.Unavailable || code == kv.Overloaded) && w.Retry():
				time.Sleep(watchPause)
			default:
				yield(watch.Batch{}, withCause(ctx, w.Err))
				return
			}
		}
	}
}

// watchPause keeps a watch whose requests fail at once from spinning.
const watchPause = 10 * time.Millisecond
