package loader

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Options describe a load.
type Options struct {
	Keyspace string
	// Bytes is about how much there is to load, or zero if that is not known.
	Bytes int64
	// Line, unless nil, returns where the row or the error that was last yielded
	// begins, and must rise with each. Otherwise rows are numbered from 1.
	Line func() int
	// MayBlock says that the next row may never come, as on standard input. A load
	// that stops early then returns without waiting for it.
	MayBlock bool
	// IfAbsent leaves a key that exists as it is. Each such key costs several requests.
	IfAbsent bool
	// Repeats, unless nil, is told of each row's key.
	Repeats *Repeats
}

// cluster is what a load needs of an access.Caller.
type cluster interface {
	Refresh() (*kv.Catalog, error)
	Now() (kv.Revision, error)
	RangeEnd(key string) string
	Do(kv.Request) kv.Reply
	Write(kv.Txn) (kv.Revision, error)
}

// Loader makes one load.
type Loader struct {
	// Rows and Bytes count what is written, and Expired the rows that were skipped
	// because their deadline had passed. Any goroutine may read them.
	Rows, Bytes, Expired atomic.Int64
	// Present counts the rows that IfAbsent left out.
	Present atomic.Int64

	options Options
	in      func(context.Context) cluster
	// keyspace and cutter are set with the first row, so that bad input is told of without a cluster.
	keyspace *kv.Keyspace
	cutter   *cutter
	shape    shape

	flying   []*chunk
	outcomes chan outcome
	// sentThrough is the last line of the last chunk that was sent.
	sentThrough int
	stop        *Stop
	inDoubt     int64
}

// New returns a loader that writes through a session.
func New(s *session.Session, options Options) *Loader {
	return newLoader(func(ctx context.Context) cluster { return s.In(ctx) }, options)
}

func newLoader(in func(context.Context) cluster, options Options) *Loader {
	return &Loader{options: options, in: in, shape: indexed, outcomes: make(chan outcome)}
}

// Load writes each row's key, value and expiry, whose memory it keeps, until the
// rows end, they give an error, a write fails or ctx ends. It reads them on another
// goroutine, and returns with no write in flight. Its error is a *Stop.
func (l *Loader) Load(ctx context.Context, rows iter.Seq2[kv.Row, error]) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in := newIntake()
	defer in.close()
	if fill := func() { in.fill(rows, l.options.Line) }; l.options.MayBlock {
		go fill()
	} else {
		helpers.Go(fill)
	}
	cuts := make(chan string, maxCuts)
	defer close(cuts)
	helpers.Go(func() { split(l.in(ctx), cuts) })

	l.run(ctx, in, cuts)
	for len(l.flying) > 0 {
		l.settle(<-l.outcomes)
	}
	if l.stop == nil {
		return nil
	}
	if l.stop.InDoubt = l.inDoubt; l.stop.Line <= l.sentThrough {
		l.stop.Through = l.sentThrough
	}
	return l.stop
}

// run sends chunks until there are no more, or it must stop.
func (l *Loader) run(ctx context.Context, in *intake, cuts chan<- string) {
	for l.stop == nil {
		ready := in.ready
		if l.full() {
			ready = nil
		}
		select {
		case <-ready:
			rows, end := in.take(l.shape.chunkRows)
			if len(rows) > 0 {
				l.load(ctx, rows, cuts)
			}
			if end != nil && errors.Is(end.Err, io.EOF) {
				return
			}
			l.stop = earlier(l.stop, end)
		case o := <-l.outcomes:
			l.settle(o)
		case <-ctx.Done():
			l.stop = &Stop{Line: l.sentThrough + 1, Err: kv.ErrInterrupted}
		}
	}
}

func (l *Loader) full() bool {
	bytes := 0
	for _, c := range l.flying {
		bytes += c.bytes
	}
	return len(l.flying) >= l.shape.chunks || bytes >= flyingBytes
}

// load sends some rows as a chunk. After a failure it does not, since the write that failed might yet land on top.
func (l *Loader) load(ctx context.Context, rows []entry, cuts chan<- string) {
	first, last := rows[0].line, rows[len(rows)-1].line
	live, err := l.admit(l.in(ctx), rows)
	c, parts := newChunk(l.keyspace, live), [][]entry(nil)
	for l.stop == nil && slices.ContainsFunc(l.flying, c.sharesKeyWith) {
		l.settle(<-l.outcomes)
	}
	for rest := c.entries; len(rest) > 0 && err == nil; {
		var end string
		end, err = rangeEnd(l.in(ctx), rest[0].key)
		part := before(rest, end)
		parts, rest = append(parts, part), rest[len(part):]
		offer(cuts, l.cutter.note(end, part, len(part) == len(c.entries)))
	}
	if err != nil && ctx.Err() != nil {
		err = kv.ErrInterrupted
	}
	if err != nil {
		l.stop = earlier(l.stop, &Stop{Line: first, Err: err})
	}
	if l.stop == nil {
		l.Expired.Add(int64(len(rows) - len(live)))
		l.sentThrough = last
		// An interrupt lets the writes in flight finish, so that the count is exact.
		l.send(l.in(context.WithoutCancel(ctx)), c, parts)
	}
}

// admit returns the rows whose deadline, if they have one, is yet to come by the cluster's own time.
func (l *Loader) admit(c cluster, rows []entry) ([]entry, error) {
	if err := l.open(c); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(rows, func(e entry) bool { return e.expires != 0 }) {
		now, err := c.Now()
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(e entry) bool { return e.expires != 0 && e.expires <= now })
	}
	for i := 0; l.options.Repeats != nil && i < len(rows); i++ {
		l.options.Repeats.add(rows[i].key, rows[i].line)
	}
	return rows, nil
}

func (l *Loader) open(c cluster) error {
	if l.keyspace != nil {
		return nil
	}
	catalog, err := c.Refresh()
	if err != nil {
		return err
	}
	if l.keyspace, err = catalog.KeyspaceNamed(l.options.Keyspace); err != nil {
		return err
	}
	if l.cutter = newCutter(catalog, l.keyspace, l.options.Bytes); !l.keyspace.KeepsEntries() {
		l.shape = plain
	}
	return nil
}

// rangeEnd returns where the range of a key was last known to end.
func rangeEnd(c cluster, key string) (string, error) {
	if end := c.RangeEnd(key); end != "" {
		return end, nil
	}
	reply := c.Do(kv.Request{Op: kv.OpLocate, Key: key})
	if reply.Code == kv.Forbidden {
		return kv.KeyspaceOf(key).Span("", "").End, nil // the write will be refused too, and that finds the line
	}
	return c.RangeEnd(key), reply.Err()
}

// send starts the batches of a chunk, given its part in each range.
func (l *Loader) send(to cluster, c *chunk, parts [][]entry) {
	for _, part := range parts {
		for len(part) > 0 {
			batch := l.shape.firstBatch(part)
			part, c.unsettled = part[len(batch):], c.unsettled+1
			go func() {
				o := outcome{chunk: c, ifAbsent: l.options.IfAbsent}
				o.write(to, batch)
				l.outcomes <- o
			}()
		}
	}
	if c.unsettled > 0 {
		l.flying = append(l.flying, c)
	}
}

func (l *Loader) settle(o outcome) {
	l.Rows.Add(o.written)
	l.Bytes.Add(o.bytes)
	l.Present.Add(o.present)
	l.stop, l.inDoubt = earlier(l.stop, o.stop), l.inDoubt+o.inDoubt
	o.chunk.unsettled--
	l.flying = slices.DeleteFunc(l.flying, func(c *chunk) bool { return c.unsettled == 0 })
}
