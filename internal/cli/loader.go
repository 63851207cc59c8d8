package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

// From when a record is read until it is written, it holds its size of the
// budget, and a share that bounds the number of small ones.
const (
	loadBudgetBytes   = 16 << 20
	maxWritesInFlight = 8192
	recordShareBytes  = loadBudgetBytes / maxWritesInFlight
)

// write is a record on its way into the cluster.
type write struct {
	row kv.Row
	// records counts this record and the earlier ones for its key that it
	// replaced while they waited, and line is that of the first of them.
	records int64
	line    int
	// err is why the line could not be read, or the record written.
	err error
}

func (w *write) bytes() int64 { return int64(len(w.row.Key) + len(w.row.Value)) }

func (w *write) cost() int64 { return w.bytes() + recordShareBytes }

// loader puts a stream of records, many at a time but one at a time for each
// key, so that the last record for a key wins.
type loader struct {
	// put starts a write, and does not block.
	put func(row kv.Row, done func(error))
	// recordsIn and bytesIn count what is written. Any goroutine may read them.
	recordsIn, bytesIn atomic.Int64

	budget *semaphore.Weighted
	done   chan *write
	// inFlight has each key that is being written, and the write, if any, that waits for it.
	inFlight map[string]*write
	// taken counts the records accepted from the reader, and lastLine is that of the last.
	taken    int64
	lastLine int
	// stop, once set, is the earliest line that is not known to be in.
	stop *write
	// inDoubt counts the records whose write has an unknown outcome.
	inDoubt int64
}

func newLoader(put func(kv.Row, func(error))) *loader {
	return &loader{
		put:      put,
		budget:   semaphore.NewWeighted(loadBudgetBytes),
		done:     make(chan *write, maxWritesInFlight),
		inFlight: map[string]*write{},
	}
}

// load writes records until they end, one is bad, a write fails or ctx ends.
// It returns with no write in flight. Its error says how far it got.
func (l *loader) load(ctx context.Context, records *record.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	incoming := make(chan *write, maxWritesInFlight)
	go l.read(ctx, records, incoming) // not awaited: it may be blocked on standard input

	for more := true; more && l.stop == nil; {
		select {
		case w := <-incoming:
			if more = !errors.Is(w.err, io.EOF); more {
				l.take(w)
			}
		case w := <-l.done:
			l.settle(w)
		case <-ctx.Done():
			l.stopAt(&write{line: l.lastLine + 1, err: errInterrupted})
		}
	}
	for len(l.inFlight) > 0 {
		l.settle(<-l.done)
	}
	return l.outcome()
}

// read sends each record once the budget allows, and last the error that ended them.
func (l *loader) read(ctx context.Context, records *record.Reader, incoming chan<- *write) {
	for {
		row, err := records.Next()
		w := &write{row: row, records: 1, line: records.Line(), err: err}
		if l.budget.Acquire(ctx, w.cost()) != nil {
			return
		}
		incoming <- w
		if err != nil {
			return
		}
	}
}

func (l *loader) take(w *write) {
	if w.err != nil {
		w.err = badInput(w.err)
		l.stopAt(w)
		return
	}
	l.taken, l.lastLine = l.taken+1, w.line
	waiting, busy := l.inFlight[w.row.Key]
	if !busy {
		l.send(w)
		return
	}
	if waiting != nil {
		w.records, w.line = waiting.records+1, waiting.line
		l.budget.Release(waiting.cost())
	}
	l.inFlight[w.row.Key] = w
}

func (l *loader) send(w *write) {
	l.inFlight[w.row.Key] = nil
	l.put(w.row, func(err error) {
		w.err = err
		l.done <- w
	})
}

// settle takes the result of a write. After a failure, the next record for the
// key is not sent, since the failed one might yet land on top of it.
func (l *loader) settle(w *write) {
	l.budget.Release(w.cost())
	waiting := l.inFlight[w.row.Key]
	delete(l.inFlight, w.row.Key)
	if w.err != nil {
		if kv.CodeOf(w.err) == kv.UnknownOutcome {
			l.inDoubt += w.records
		}
		l.stopAt(w)
		return
	}
	l.recordsIn.Add(w.records)
	l.bytesIn.Add(w.bytes())
	if waiting != nil {
		l.send(waiting)
	}
}

func (l *loader) stopAt(w *write) {
	if l.stop == nil || w.line < l.stop.line {
		l.stop = w
	}
}

func (l *loader) outcome() error {
	if l.stop == nil {
		return nil
	}
	code, recordsIn := kv.CodeOf(l.stop.err), l.recordsIn.Load()
	tally := count(recordsIn, "record") + " imported"
	switch recordsIn {
	case 0:
	case l.taken:
		tally += ": all before that line, and none from it on"
	default:
		tally += fmt.Sprintf(": all before that line, and any others from up to line %d", l.lastLine)
	}
	if l.inDoubt > 0 {
		code = kv.UnknownOutcome
		tally += fmt.Sprintf("; %d more may or may not be in", l.inDoubt)
	}
	return kv.Errorf(code, "import stopped at line %d: %v\n%s", l.stop.line, l.stop.err, tally)
}
