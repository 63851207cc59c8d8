package rangestore

import (
	"github.com/rangekv/rangekv/kv"
)

// overlay is a buffer as a view saw it.
type overlay struct {
	*buffer
	added []*row
	// queued are the next rows of a scan, and rest is the span beyond them.
	queued []*row
	rest   kv.Span
	memory [32]*row
}

// peek returns the scan's next row, or nil.
func (o *overlay) peek(reverse bool) *row {
	if len(o.queued) == 0 && len(o.added) > 0 && !o.rest.Empty() {
		o.queued = o.index.next(o.memory[:0], o.added, o.rest, reverse)
		switch n := len(o.queued); {
		case n < len(o.memory):
			o.rest = kv.Span{}
		case reverse:
			o.rest.End = o.queued[n-1].key
		default:
			o.rest.Start = o.queued[n-1].key + "\x00"
		}
	}
	if len(o.queued) == 0 {
		return nil
	}
	return o.queued[0]
}

// buffered returns a key's version, if the view's buffers decide it.
func (v *View) buffered(key string, at kv.Revision) (Version, bool) {
	if len(v.overlays) == 0 {
		return Version{}, false
	}
	v.store.mu.RLock()
	defer v.store.mu.RUnlock()
	for i := range v.overlays {
		if r := v.overlays[i].rows[key]; r != nil {
			if version, ok := r.at(v.commit, at); ok {
				return version, true
			}
		}
	}
	return Version{}, false
}

func (v *View) bufferedRecord(key []byte) []byte {
	v.store.mu.RLock()
	defer v.store.mu.RUnlock()
	for i := range v.overlays {
		if value := v.overlays[i].records[string(key)].value; value != nil {
			return value
		}
	}
	return nil
}

// nextBuffered takes the rows of a scan's next key from the buffers, and returns
// the first key whose version they decide. It returns "" at the end.
func (v *View) nextBuffered(at kv.Revision, reverse bool) (string, Version) {
	for {
		var next *row
		for i := range v.overlays {
			if r := v.overlays[i].peek(reverse); r != nil && (next == nil || r.key != next.key && r.key < next.key != reverse) {
				next = r
			}
		}
		if next == nil {
			return "", Version{}
		}
		var version Version
		decided := false
		v.store.mu.RLock()
		for i := range v.overlays {
			if o := &v.overlays[i]; len(o.queued) > 0 && o.queued[0].key == next.key {
				if !decided {
					version, decided = o.queued[0].at(v.commit, at)
				}
				o.queued = o.queued[1:]
			}
		}
		v.store.mu.RUnlock()
		if decided {
			return next.key, version
		}
	}
}
