package loader

import (
	"io"
	"iter"
	"sync"

	"github.com/rangekv/rangekv/kv"
)

// intake reads up to a chunk ahead of the writes. The loader takes what has come
// whenever it has room, so a slow stream is written at once and a fast one in bulk.
type intake struct {
	// ready has a token when there may be something to take.
	ready chan struct{}

	mu     sync.Mutex
	room   sync.Cond
	rows   []entry
	bytes  int
	end    *Stop
	closed bool
}

func newIntake() *intake {
	in := &intake{ready: make(chan struct{}, 1)}
	in.room.L = &in.mu
	return in
}

// fill reads until the rows end or the intake is closed. With no line, it numbers them itself.
func (in *intake) fill(rows iter.Seq2[kv.Row, error], line func() int) {
	end := &Stop{Err: io.EOF}
	for row, err := range rows {
		if end.Line++; line != nil {
			end.Line = line()
		}
		if err != nil {
			end.Err = err
			break
		}
		if !in.add(entry{key: row.Key, value: row.Value, expires: row.Expires, line: end.Line, rows: 1}) {
			return
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.end = end
	in.announce()
}

func (in *intake) add(e entry) (open bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for !in.closed && (len(in.rows) >= plain.chunkRows || in.bytes >= chunkBytes) {
		in.room.Wait()
	}
	if in.rows, in.bytes = append(in.rows, e), in.bytes+e.bytes(); len(in.rows) == 1 {
		in.announce()
	}
	return !in.closed
}

func (in *intake) announce() {
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

// take returns the oldest rows and, if they are the last, what ended them: at best, io.EOF.
func (in *intake) take(most int) (rows []entry, end *Stop) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.room.Signal()
	if len(in.rows) <= most {
		rows, in.rows, in.bytes = in.rows, make([]entry, 0, len(in.rows)), 0
		return rows, in.end
	}
	rows, in.rows = in.rows[:most:most], in.rows[most:]
	in.bytes -= bytesOf(rows)
	in.announce()
	return rows, nil
}

func (in *intake) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.room.Signal()
}
