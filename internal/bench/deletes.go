package bench

import (
	"context"
	"fmt"
)

// maxDoomedKeys bounds the keys that await deletion. Any beyond it stay stored.
const maxDoomedKeys = 1 << 16

// deletes hands out each key that a run has inserted once, oldest first, so that
// every delete finds its key and the loaded keys stay whole.
type deletes struct {
	store  Deleter
	doomed chan string
}

func newDeletes(store Deleter) *deletes {
	return &deletes{store: store, doomed: make(chan string, maxDoomedKeys)}
}

func (d *deletes) offer(key string) {
	select {
	case d.doomed <- key:
	default:
	}
}

func (d *deletes) take() (key string, ok bool) {
	select {
	case key = <-d.doomed:
		return key, true
	default:
		return "", false
	}
}

func (d *deletes) perform(ctx context.Context, key string) error {
	if err := d.store.Delete(ctx, key); err != nil {
		return fmt.Errorf("deleting %.40q: %w", key, err)
	}
	return nil
}
