package route

import "github.com/rangekv/rangekv/kv"

// Scan says which rows to read.
type Scan struct {
	Span     kv.Span
	Reverse  bool
	KeysOnly bool
	// Limit bounds the rows. Zero is no bound.
	Limit int64
	// At is the revision to read. If it is zero, the scan sees every write
	// that finished before it began.
	At kv.Revision
	// Delimiter, unless empty, folds into one row the keys that are alike up to
	// where it first follows their Prefix.
	Delimiter, Prefix string
	// Stamped makes the scan take a revision even if it could do without one.
	Stamped bool
}

// Request returns the request for the scan's first page.
func (s Scan) Request() kv.Request {
	request := kv.Request{Op: kv.OpScan, Key: s.Span.Start, End: s.Span.End, Limit: s.Limit, Revision: s.At}
	if s.Reverse {
		request.Flags |= kv.Reverse
	}
	if s.Delimiter != "" {
		request.Value, request.Delta = []byte(s.Delimiter), int64(len(kv.SystemKeyspace.Key(s.Prefix)))
	}
	if s.KeysOnly {
		request.Flags |= kv.KeysOnly
	}
	return request
}

// Walker reads a span, a page at a time, as one snapshot. It advances only by
// what each reply says that it covered, so boundaries may change between pages.
//
// It first tries to read the newest state in a single page, which needs no
// revision. If that falls short, it takes a revision and starts again.
type Walker struct {
	rest Scan
	done bool
}

// NewWalker starts a scan.
func NewWalker(scan Scan) Walker { return Walker{rest: scan} }

// Revision returns the revision of the snapshot, or zero if it has none.
func (w *Walker) Revision() kv.Revision { return w.rest.At }

// Next returns the request to send, or false once the scan is over.
func (w *Walker) Next() (kv.Request, bool) {
	if w.rest.Stamped && w.rest.At == 0 {
		return kv.Request{Op: kv.OpNow}, true
	}
	return w.rest.Request(), !w.done && !w.rest.Span.Empty()
}

// Accept takes the successful reply to Next's request, and returns the rows to emit.
func (w *Walker) Accept(reply *kv.Reply) kv.Rows {
	if w.rest.Stamped && w.rest.At == 0 {
		w.rest.At = reply.Revision
		return nil
	}
	after := w.rest
	if after.Reverse {
		after.Span.End = reply.Resume
	} else {
		after.Span.Start = reply.Resume
	}
	done := after.Span.Empty()
	if after.Limit > 0 {
		after.Limit -= reply.Number
		done = done || after.Limit <= 0
	}
	if !done && after.At == 0 {
		w.rest.Stamped = true
		return nil
	}
	w.rest, w.done = after, done
	return reply.Value
}
