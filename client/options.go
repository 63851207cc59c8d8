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

// WriteOption is a TTL, or a condition on a write. If a condition does not hold,
// the write changes nothing and returns ErrConditionFailed.
type WriteOption struct {
	flags    kv.Flags
	revision Revision
	ttl      *time.Duration
}

// TTL makes a put's key expire after d, which is from a millisecond to ten
// years. A later put without it clears the expiry.
func TTL(d time.Duration) WriteOption { return WriteOption{ttl: &d} }

// IfRevision requires the key to be at revision r. Zero, the revision of the
// Item that comes with ErrNotFound, requires it to be absent.
func IfRevision(r Revision) WriteOption { return WriteOption{flags: kv.IfRevision, revision: r} }

// IfAbsent requires the key not to exist.
func IfAbsent() WriteOption { return IfRevision(0) }

// IfPresent requires the key to exist.
func IfPresent() WriteOption { return WriteOption{flags: kv.IfPresent} }

func (o WriteOption) apply(request *kv.Request) error {
	if o.ttl != nil {
		if request.Op != kv.OpPut {
			return kv.Errorf(kv.Invalid, "only a put takes a TTL")
		}
		request.Delta = int64(*o.ttl)
		return kv.CheckTTL(*o.ttl)
	}
	if o.flags == kv.IfRevision {
		if request.Flags&kv.IfRevision != 0 && request.Revision != o.revision {
			return kv.Errorf(kv.Invalid, "the conditions contradict each other: give one of IfRevision and IfAbsent")
		}
		request.Revision = o.revision
	}
	request.Flags |= o.flags
	return nil
}

func applyAll(options []WriteOption, request *kv.Request) error {
	for _, option := range options {
		if err := option.apply(request); err != nil {
			return err
		}
	}
	return nil
}

// ReadOption modifies a Get, a Scan or a Query.
type ReadOption func(*read)

type read struct {
	route.Scan
	after    string
	revision *Revision
	fanout   *int
}

// At reads the state as of a past revision, which must be within the history kept.
func At(r Revision) ReadOption { return func(s *read) { s.At = r } }

// AtTime reads the state as of a past time, by the cluster's clock.
func AtTime(t time.Time) ReadOption { return At(kv.RevisionAt(t)) }

// Limit ends a scan after n items. Zero is no limit.
func Limit(n int) ReadOption { return func(s *read) { s.Limit = int64(n) } }

// Reverse makes a scan descend from the end of its span.
func Reverse() ReadOption { return func(s *read) { s.Reverse = true } }

// KeysOnly leaves the values out of a scan.
func KeysOnly() ReadOption { return func(s *read) { s.KeysOnly = true } }

// Fold makes a scan list as an object store does. Keys that are alike up to the
// first delimiter after the prefix become one item, whose key ends with that
// delimiter, and whose revision is zero.
func Fold(prefix, delimiter string) ReadOption {
	return func(s *read) { s.Prefix, s.Delimiter = prefix, delimiter }
}

// AfterKey makes a scan go on from the last item of a page, which may be folded.
func AfterKey(key string) ReadOption { return func(s *read) { s.after = key } }

// StoreFanout makes a scan or a query store in n how many partitions it touches, before it yields or ends.
func StoreFanout(n *int) ReadOption { return func(s *read) { s.fanout = n } }

// StoreRevision makes a scan store the revision of its snapshot in r before it
// yields, or ends. To continue a listing, scan At it. To miss no later change, watch After it.
func StoreRevision(r *Revision) ReadOption {
	return func(s *read) { s.revision, s.Stamped = r, true }
}

func readOptions(options []ReadOption) read {
	if len(options) == 0 {
		return read{} // before r escapes to the heap
	}
	var r read
	for _, option := range options {
		option(&r)
	}
	return r
}

// Span is the keys from Start up to but excluding End. An empty bound is open.
type Span struct {
	Start, End string
}

func (s Span) selection() kv.Selection { return kv.Selection{Start: s.Start, End: s.End} }

// Prefix returns the span of the keys that begin with prefix.
func Prefix(prefix string) Span { return Span{Start: prefix, End: kv.PrefixEnd(prefix)} }

// Key returns the span of one key.
func Key(key string) Span { return Span{Start: key, End: key + "\x00"} }
