package client

import (
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// DialOption configures a Client.
type DialOption func(*session.Options)

// Timeout bounds each request whose context has no deadline: for a scan, each
// page. The default is ten seconds.
func Timeout(d time.Duration) DialOption {
	return func(o *session.Options) { o.Timeout = d }
}

// WriteOption is a condition on a write. If it does not hold, the write
// changes nothing and returns ErrConditionFailed.
type WriteOption struct {
	flags    kv.Flags
	revision Revision
}

// IfRevision requires the key to be at revision r. Zero, the revision of the
// Item that comes with ErrNotFound, requires it to be absent.
func IfRevision(r Revision) WriteOption { return WriteOption{flags: kv.IfRevision, revision: r} }

// IfAbsent requires the key not to exist.
func IfAbsent() WriteOption { return IfRevision(0) }

// IfPresent requires the key to exist.
func IfPresent() WriteOption { return WriteOption{flags: kv.IfPresent} }

func (o WriteOption) apply(request *kv.Request) error {
	if o.flags == kv.IfRevision {
		if request.Flags&kv.IfRevision != 0 && request.Revision != o.revision {
			return kv.Errorf(kv.Invalid, "the conditions contradict each other: give one of IfRevision and IfAbsent")
		}
		request.Revision = o.revision
	}
	request.Flags |= o.flags
	return nil
}

// ReadOption modifies a Get or a Scan.
type ReadOption func(*route.Scan)

// At reads the state as of a past revision, which must be within the history kept.
func At(r Revision) ReadOption { return func(s *route.Scan) { s.At = r } }

// Limit ends a scan after n items. Zero is no limit.
func Limit(n int) ReadOption { return func(s *route.Scan) { s.Limit = int64(n) } }

// Reverse makes a scan descend from the end of its span.
func Reverse() ReadOption { return func(s *route.Scan) { s.Reverse = true } }

// KeysOnly leaves the values out of a scan.
func KeysOnly() ReadOption { return func(s *route.Scan) { s.KeysOnly = true } }

func readOptions(options []ReadOption) route.Scan {
	if len(options) == 0 {
		return route.Scan{} // before scan escapes to the heap
	}
	var scan route.Scan
	for _, option := range options {
		option(&scan)
	}
	return scan
}

// Span is the keys from Start up to but excluding End. An empty bound is open.
type Span struct {
	Start, End string
}

// Prefix returns the span of the keys that begin with prefix.
func Prefix(prefix string) Span { return Span{Start: prefix, End: kv.PrefixEnd(prefix)} }
