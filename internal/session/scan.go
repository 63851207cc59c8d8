package session

import (
	"context"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// pinAfter is how long a scan runs before it pins its revision. It is well
// under the shortest history.
const pinAfter = 250 * time.Millisecond

// Page is part of a scan.
type Page struct {
	Rows kv.Rows
	// Revision is the snapshot's. It is zero only if the scan was neither
	// Stamped nor given one, and fitted one page.
	Revision kv.Revision
}

// Scan yields the pages of one snapshot, and ends after the first error. Pages
// may be empty, and belong to the caller. A scan that takes a revision yields at least one.
// However slowly the caller takes them, the snapshot stays readable.
func (s *Session) Scan(ctx context.Context, scan route.Scan) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		first := scan.Request()
		if err := first.Check(); err != nil {
			yield(Page{}, err)
			return
		}
		walker := route.NewWalker(scan)
		pinned := false
		// The next page is fetched while the caller takes this one.
		var ahead *waiter
		defer func() {
			if ahead != nil {
				s.abandon(ahead, "the scan has ended")
			}
		}()
		for request, more := walker.Next(); more; {
			var reply kv.Reply
			var err error
			if w := ahead; w != nil && ctx.Err() == nil {
				ahead = nil
				reply, err = s.await(ctx, w)
			} else {
				reply, err = s.Do(ctx, request)
			}
			if err != nil {
				yield(Page{}, err)
				return
			}
			page := Page{Rows: walker.Accept(&reply), Revision: walker.Revision()}
			ofRows := request.Op == kv.OpScan
			request, more = walker.Next()
			if more && page.Revision != 0 && !pinned {
				pinned = true
				defer s.Pin(page.Revision)()
			}
			if more {
				ahead = s.begin(ctx, &request)
			}
			if (!more || ofRows && page.Revision != 0) && !yield(page, nil) {
				return
			}
		}
	}
}

// Pin keeps a recent revision readable until release is called.
func (s *Session) Pin(revision kv.Revision) (release func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	timer := time.AfterFunc(pinAfter, func() {
		pin := kv.Pin{ID: rand.Uint64(), Revision: revision}
		for ctx.Err() == nil {
			renewIn := kv.PinLife / 3
			if _, err := s.Do(ctx, kv.Request{Op: kv.OpPin, Value: kv.JSON(pin)}); err != nil {
				renewIn = pinAfter
			}
			select {
			case <-time.After(renewIn):
			case <-ctx.Done():
			}
		}
		// If this fails, the pin runs out by itself.
		_, _ = s.Do(s.ctx, kv.Request{Op: kv.OpPin, Value: kv.JSON(kv.Pin{ID: pin.ID})})
	})
	return func() {
		timer.Stop()
		cancel()
	}
}
