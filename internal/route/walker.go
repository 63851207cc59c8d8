package route

import "github.com/rangekv/rangekv/kv"

// Scan says which rows to read.
type Scan struct {
	kv.Region
	Reverse  bool
	KeysOnly bool
	// Expiries makes the rows say when they expire. A query of an index ignores it.
	Expiries bool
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
	// Index, unless nil, makes it a query of a local index, whose entries the Sieve then bounds.
	Index *kv.Index
	// Schema is the SchemaVersion of the keyspace that has the Index.
	Schema uint64
}

// Request returns the request for the scan's first page.
func (s Scan) Request() kv.Request {
	request := kv.Request{Op: kv.OpScan, Key: s.Start, End: s.End, Sieve: s.Sieve, Limit: s.Limit, Revision: s.At}
	if s.Reverse {
		request.Flags |= kv.Reverse
	}
	if s.Delimiter != "" {
		request.Value, request.Delta = []byte(s.Delimiter), int64(len(s.Prefix))
	}
	if s.Sieve != nil {
		request.Branch = new(kv.Branch)
	}
	if s.Index != nil {
		request.Op, request.Delta, request.Value = kv.OpQuery, int64(s.Index.ID), []byte(s.Index.Field)
	}
	if s.KeysOnly {
		request.Flags |= kv.KeysOnly
	}
	if s.Expiries {
		request.Flags |= kv.Expiries
	}
	return request
}

// Check refuses a scan that no range could serve.
func (s Scan) Check() error {
	s.At = max(s.At, 1) // a branch gets one before it is sent
	request := s.Request()
	return request.Check()
}

// Walker reads a span that has no sieve, a page at a time, as one snapshot. It advances only by
// what each reply says that it covered, so boundaries may change between pages.
//
// It first tries to read the newest state in a single page, which needs no
// revision. If that falls short, or has a striped counter, it takes a revision and starts again.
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
	return w.rest.Request(), !w.done && !w.rest.Empty()
}

// Accept takes the successful reply to Next's request, and returns the rows to emit.
func (w *Walker) Accept(reply *kv.Reply) kv.Rows {
	if w.rest.Stamped && w.rest.At == 0 {
		w.rest.At = reply.Revision
		return nil
	}
	after := w.rest
	if after.Reverse {
		after.End = reply.Resume
	} else {
		after.Start = reply.Resume
	}
	done := after.Empty()
	if after.Limit > 0 {
		after.Limit -= reply.Number
		done = done || after.Limit <= 0
	}
	if after.At == 0 && (!done || reply.Stripes > 0) {
		w.rest.Stamped = true
		return nil
	}
	w.rest, w.done = after, done
	return reply.Value
}
