package access

import (
	"iter"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// Page is part of a scan.
type Page struct {
	Rows kv.Rows
	// Revision is the snapshot's. It is zero only if the scan was neither
	// Stamped nor given one, and fitted one page.
	Revision kv.Revision
	// Fanout is how many partitions the scan touches.
	Fanout int
}

// Listing is a scan as a user asks for it.
type Listing struct {
	Keyspace string
	Keys     kv.Selection
	// After, unless empty, is the key of a row to go on from.
	After string
	// Scan needs no Region.
	route.Scan
}

// Scan yields the pages of one snapshot, and ends after the first error. Pages may
// be empty, and belong to the caller. There is at least one.
// However slowly the caller takes them, the snapshot stays readable.
func (c Caller) Scan(l Listing) iter.Seq2[Page, error] {
	if l.After != "" {
		l.Keys = l.Keys.After(l.After, l.Prefix, l.Delimiter, l.Reverse)
	}
	return func(yield func(Page, error) bool) {
		for begun := false; ; {
			used := c.Catalog()
			err := c.list(&l, func(page Page) bool {
				begun = true
				return yield(page, nil)
			})
			if err == nil {
				return
			} else if begun || !c.outdated(used, &err) {
				yield(Page{}, err)
				return
			}
		}
	}
}

func (c Caller) list(l *Listing, yield func(Page) bool) error {
	keyspace, err := c.Keyspace(l.Keyspace)
	if err != nil {
		return err
	}
	if l.Region, err = l.Keys.Within(keyspace); err != nil {
		return err
	}
	fanout, err := c.admitSpan(keyspace, l.Region)
	if err != nil {
		return err
	}
	return c.scanKeys(keyspace, l.Scan, fanout, yield)
}

// admitSpan returns the fan-out of a region that is to be read, unless that is over the budget or outside the grant.
func (c Caller) admitSpan(keyspace *kv.Keyspace, region kv.Region) (int, error) {
	start, end := region.Bounds()
	if err := c.limits().CheckSpan(kv.Read, start, end); err != nil {
		return 0, err
	}
	return c.fanout(keyspace, region)
}

// scanKeys is scan, of a region that has been admitted.
func (c Caller) scanKeys(keyspace *kv.Keyspace, scan route.Scan, fanout int, yield func(Page) bool) error {
	if !c.delegates() {
		return c.scan(scan, fanout, yield)
	}
	start, end := scan.Bounds()
	return c.delegatePages(&errand{kind: scanErrand, keyspace: keyspace.Name, start: start, end: end, scan: scan}, yield)
}

// scan passes pages to yield until that returns false.
func (c Caller) scan(scan route.Scan, fanout int, yield func(Page) bool) error {
	if err := scan.Check(); err != nil {
		return err
	}
	var failure error
	emit := func(rows kv.Rows, stripes uint8, at kv.Revision) bool {
		if stripes > 0 {
			rows, failure = c.wholeRows(kv.KeyspaceOf(scan.Start), rows, at)
		}
		return failure == nil && yield(Page{Rows: rows, Revision: at, Fanout: fanout})
	}
	var err error
	if scan.Sieve == nil {
		err = c.walk(scan, emit)
	} else {
		err = c.gather(scan, fanout, emit)
	}
	if failure != nil {
		return failure
	}
	return err
}

func (c Caller) walk(scan route.Scan, emit func(kv.Rows, uint8, kv.Revision) bool) error {
	walker, pinned := route.NewWalker(scan), false
	if _, more := walker.Next(); !more {
		emit(nil, 0, scan.At)
	}
	// The next page is fetched while the caller takes this one.
	var ahead func(wanted bool) kv.Reply
	defer func() {
		if ahead != nil {
			ahead(false)
		}
	}()
	for request, more := walker.Next(); more; {
		var reply kv.Reply
		if await := ahead; await != nil {
			ahead, reply = nil, await(true)
		} else {
			reply = c.Do(request)
		}
		if reply.Code != kv.OK {
			return reply.Err()
		}
		rows, at, ofRows := walker.Accept(&reply), walker.Revision(), request.Op == kv.OpScan
		if request, more = walker.Next(); more {
			if at != 0 && !pinned {
				pinned = true
				defer c.Pin(at)()
			}
			ahead = c.Begin(request)
		}
		if (!more || ofRows && at != 0) && !emit(rows, reply.Stripes, at) {
			break
		}
	}
	return nil
}

func (c Caller) gather(scan route.Scan, fanout int, emit func(kv.Rows, uint8, kv.Revision) bool) (err error) {
	if scan.At == 0 {
		if scan.At, err = c.Now(); err != nil {
			return err
		}
	}
	defer c.Pin(scan.At)()
	for g := route.NewGather(scan, c.RangeEnd, fanout); ; {
		if c.Perform(g); g.Err != nil {
			return g.Err
		}
		if rows, stripes := g.Take(); !emit(rows, stripes, scan.At) || g.Done() {
			return nil
		}
	}
}

// wholeRows returns a page with the stripes of its counters added.
func (c Caller) wholeRows(keyspace kv.KeyspaceID, page kv.Rows, at kv.Revision) (whole kv.Rows, err error) {
	for row := range page.All() {
		if row.Stripes > 0 {
			if err := c.addStripes(keyspace, &row, at); err != nil {
				return nil, err
			}
		}
		whole = whole.Add(row)
	}
	return whole, nil
}

// Walk visits the rows of one snapshot of a keyspace in the order that they are stored, which needs no fan-out.
func (c Caller) Walk(keyspace *kv.Keyspace, visit func(kv.Rows) error) error {
	at, err := c.Now()
	if err != nil {
		return err
	}
	defer c.Pin(at)()
	return c.eachPage(keyspace.ID.Span("", ""), at, visit)
}

func (c Caller) eachPage(span kv.Span, at kv.Revision, visit func(kv.Rows) error) (err error) {
	for scan := (route.Scan{Span: span, At: at}); err == nil && !scan.Empty(); {
		var page kv.Rows
		if page, scan.Span, err = c.nextPage(scan); err == nil {
			err = visit(page)
		}
	}
	return err
}
