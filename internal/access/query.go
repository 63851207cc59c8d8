package access

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// Query asks an index for rows.
type Query struct {
	Keyspace, Index string
	// Terms bound the entries. They are in order, and do not overlap.
	Terms []kv.Sieve
	// Of Scan it heeds At, Limit, Reverse and KeysOnly.
	route.Scan
}

// check refuses a query that no index could serve.
func (q *Query) check() error {
	if q.Index == "" {
		return kv.Errorf(kv.Invalid, "the query names no index: 'rangekv index list' shows them")
	}
	for _, bounds := range q.Terms {
		if bounds.High != "" && bounds.Low > bounds.High {
			return kv.Errorf(kv.Invalid, "the query starts after its end: null, false, true, numbers and strings sort in that order")
		}
	}
	return route.Scan{Region: kv.Default.Region("", ""), Limit: q.Limit}.Check()
}

// Query yields rows in the order of their terms and then of their keys, as Scan does those of a span.
func (c Caller) Query(q Query) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		for begun := false; ; {
			used := c.Catalog()
			err := c.query(q, func(page Page) bool {
				begun = true
				return yield(page, nil)
			})
			if !begun && c.outdated(used, &err) {
				continue
			}
			// The keyspace that is gone may be only that of the index's entries.
			if code := kv.CodeOf(err); code == kv.Refused || code == kv.NoKeyspace || code == kv.NoIndex {
				err = c.whyIncomplete(q)
			}
			if err != nil {
				yield(Page{}, err)
			}
			return
		}
	}
}

func (c Caller) query(q Query, yield func(Page) bool) error {
	if err := q.check(); err != nil {
		return err
	}
	lookUp := c.Keyspace
	if c.Catalog() == nil {
		lookUp = c.freshKeyspace // kv.Default has no indexes
	}
	keyspace, err := lookUp(q.Keyspace)
	if err != nil {
		return err
	}
	x, err := keyspace.Index(q.Index)
	if err != nil {
		return err
	}
	scan := route.Scan{At: q.At, Limit: q.Limit, Reverse: q.Reverse, KeysOnly: q.KeysOnly}
	if c.delegates() {
		return c.delegatePages(&errand{kind: queryErrand, keyspace: keyspace.Name, index: q.Index, terms: q.Terms, scan: scan}, yield)
	}
	if c.Grant.Partial() {
		yield, q.Limit, scan.Limit = sifted(c.Grant, q.Limit, yield), 0, 0
	}
	if scan.At == 0 {
		if scan.At, err = c.Now(); err != nil {
			return err
		}
	}
	defer c.Pin(scan.At)()
	find, terms, more := c.findGlobal, slices.Clone(q.Terms), true
	if x.Local {
		find = c.findLocal
	}
	if q.Reverse {
		slices.Reverse(terms)
	}
	for _, bounds := range terms {
		scan.Sieve = &bounds
		err := find(keyspace, x, scan, func(page Page, rows int64) bool {
			if more = yield(page); q.Limit > 0 {
				scan.Limit -= rows
				more = more && scan.Limit > 0
			}
			return more
		})
		if err != nil || !more {
			return err
		}
	}
	return nil
}

// sifted passes on only the rows that a grant shows, up to a limit unless that is zero.
func sifted(grant *kv.Grant, limit int64, yield func(Page) bool) func(Page) bool {
	var shown int64
	return func(page Page) bool {
		all := page.Rows
		page.Rows = nil
		for row := range all.All() {
			if grant.Shows(row.Key) && (limit == 0 || shown < limit) {
				page.Rows, shown = page.Rows.Add(row), shown+1
			}
		}
		return yield(page) && (limit == 0 || shown < limit)
	}
}

// whyIncomplete explains an index that was not found, or a global one that had no seal.
func (c Caller) whyIncomplete(q Query) error {
	keyspace, err := c.freshKeyspace(q.Keyspace)
	if err != nil {
		return err
	}
	switch x, err := keyspace.Index(q.Index); {
	case err != nil:
		return err
	case x.State == kv.IndexDropping:
		return kv.Errorf(kv.NoIndex, "the index %s is being dropped", x.Name)
	case x.Failure != "" && c.Grant.Partial(), x.Failure == "" && x.State == kv.IndexFailed: // the reason names keys
		return kv.Errorf(kv.Refused, "the index %s could not be built", x.Name)
	case x.Failure != "":
		return kv.Errorf(kv.Refused, "the index %s could not be built: %s", x.Name, x.Failure)
	default:
		return kv.Errorf(kv.Refused, "the index %s was not yet built at the query's revision: 'rangekv index list' shows how far it is", x.Name)
	}
}

func (c Caller) findLocal(keyspace *kv.Keyspace, x *kv.Index, scan route.Scan, yield func(Page, int64) bool) error {
	whole := keyspace.Region("", "")
	fanout, err := c.fanout(keyspace, whole)
	if err != nil {
		return err
	}
	scan.Span, scan.Index, scan.Schema = whole.Span, x, keyspace.SchemaVersion
	return c.scan(scan, fanout, func(entries Page) bool {
		page, rows := Page{Rows: make(kv.Rows, 0, len(entries.Rows)), Revision: entries.Revision, Fanout: fanout}, int64(0)
		for row := range entries.Rows.All() {
			_, row.Key = kv.CutTerm(row.Key)
			page.Rows, rows = page.Rows.Add(row), rows+1
		}
		return yield(page, rows)
	})
}

// findGlobal reads entries, and then their rows. It passes over an entry that has outlived its row.
func (c Caller) findGlobal(keyspace *kv.Keyspace, x *kv.Index, scan route.Scan, yield func(Page, int64) bool) (err error) {
	seal := c.Begin(kv.Request{Op: kv.OpGet, Key: x.Seal(), Revision: scan.At})
	entries := route.Scan{Span: x.Entries(*scan.Sieve), At: scan.At, Reverse: scan.Reverse}
	// Each entry that is passed over makes the next page longer by one.
	for left, stale, more := scan.Limit, int64(0), true; more; {
		var page kv.Rows
		if left > 0 {
			entries.Limit = max(left, left+stale) // the sum may overflow
		}
		page, entries.Span, err = c.nextPage(entries)
		if seal != nil {
			reply := seal(true)
			if seal = nil; reply.Code == kv.NotFound {
				return kv.Errorf(kv.Refused, "the index is incomplete")
			}
			err = cmp.Or(err, reply.Err())
		}
		if err != nil {
			return err
		}
		found, rows := Page{Revision: scan.At, Fanout: 1}, int64(0)
		flush := func() bool {
			more, left, found.Rows, rows = yield(found, rows), max(left-rows, 0), nil, 0
			return more
		}
		err = c.followEntries(keyspace, x, page, scan.At, func(_, row kv.Row, belongs bool) bool {
			if scan.KeysOnly {
				row.Value = nil
			}
			if !belongs {
				stale++
				return true
			}
			found.Rows, rows = found.Rows.Add(row), rows+1
			return len(found.Rows) < roundBytes && rows != left || flush()
		})
		if err != nil || !more || !flush() || entries.Empty() {
			break
		}
	}
	return err
}

// nextPage returns the first page of a scan that has its At and no sieve, and the span that is left.
func (c Caller) nextPage(scan route.Scan) (kv.Rows, kv.Span, error) {
	if scan.Empty() {
		return nil, scan.Span, nil
	}
	reply := c.Do(scan.Request())
	switch {
	case reply.Code != kv.OK:
		return nil, scan.Span, reply.Err()
	case scan.Reverse:
		scan.End = reply.Resume
	default:
		scan.Start = reply.Resume
	}
	return reply.Value, scan.Span, nil
}

// followEntries passes each entry of a page to take, with its row and whether that has the entry's term.
func (c Caller) followEntries(keyspace *kv.Keyspace, x *kv.Index, page kv.Rows, at kv.Revision, take func(entry, row kv.Row, belongs bool) bool) error {
	entries := slices.Collect(page.All())
	keys := make([]string, len(entries))
	for i, entry := range entries {
		_, userKey := x.ReadEntry(entry)
		keys[i] = keyspace.Key(userKey)
	}
	return c.fetch(keys, at, 0, func(i int, row kv.Row) bool {
		term, _ := x.ReadEntry(entries[i])
		return take(entries[i], row, x.Field.Of(row.Value) == term)
	})
}
