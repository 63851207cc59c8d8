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

// layers folds the answers of buffers, newest first, into a key's version as of a revision.
type layers struct {
	Version
	// found is set once any has had the key.
	found bool
}

// add looks further back, unless the version is old enough. The caller holds Store.mu.
func (l *layers) add(r *row, commit uint64, at kv.Revision) {
	if r == nil || l.found && (at == 0 || l.Revision <= at) {
		return
	}
	if version, ok := r.at(commit, at); ok {
		if l.found {
			version.Lock = l.Lock
		}
		l.Version, l.found = version, true
	}
}

// buffered returns a key's version as of a revision, or else the oldest that the
// view's buffers know. It returns false if they lack the key.
func (v *View) buffered(key string, at kv.Revision) (Version, bool) {
	var l layers
	v.store.mu.RLock()
	defer v.store.mu.RUnlock()
	for i := range v.overlays {
		l.add(v.overlays[i].rows.find(rowHash(key), key).row, v.commit, at)
	}
	return l.Version, l.found
}

func (v *View) beginBuffered(span kv.Span) {
	for i := range v.overlays {
		v.overlays[i].queued, v.overlays[i].rest = nil, span
	}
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

// nextBuffered returns a scan's next key in the buffers, and its version as
// buffered gives it. It returns "" at the end.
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
		var l layers
		v.store.mu.RLock()
		for i := range v.overlays {
			if o := &v.overlays[i]; len(o.queued) > 0 && o.queued[0].key == next.key {
				l.add(o.queued[0], v.commit, at)
				o.queued = o.queued[1:]
			}
		}
		v.store.mu.RUnlock()
		if l.found {
			return next.key, l.Version
		}
	}
}
