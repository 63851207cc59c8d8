package backup

import (
	"fmt"
	"io"

	"github.com/rangekv/rangekv/kv"
)

const (
	formatVersion = 1
	formatText    = "rangekv backup %d\n"
	// A block ends once it has this many bytes.
	blockBytes = 64 << 10
)

// writer writes one file.
type writer struct {
	to      io.Writer
	frames  frames
	summary Summary
	// block has the entries of keyspace that are yet to be written, after its name.
	block    []byte
	keyspace string
}

func newWriter(to io.Writer, header Header) (*writer, error) {
	n, err := fmt.Fprintf(to, formatText, formatVersion)
	if err != nil {
		return nil, err
	}
	w := &writer{to: to, frames: frames{offset: int64(n)}, summary: Summary{Header: header}}
	return w, w.frames.write(to, headerFrame, kv.JSON(header))
}

// record takes a key's row in the backup before, and its row now. Either is zero if the
// key is absent. Keys must come in order of keyspace, and then of key.
func (w *writer) record(keyspace string, old, row kv.Row) error {
	e := entry{Row: row}
	if row.Key == "" {
		e.Key, e.deleted = old.Key, true
	} else {
		w.summary.Keys++
	}
	if alike(old, row) {
		return nil
	}
	if keyspace != w.keyspace || len(w.block) >= blockBytes {
		if err := w.flush(); err != nil {
			return err
		}
		w.keyspace, w.block = keyspace, kv.AppendBytes(w.block[:0], keyspace)
	}
	w.block = e.append(w.block)
	w.summary.Changes++
	return nil
}

func (w *writer) flush() error {
	if len(w.block) == 0 {
		return nil
	}
	return w.frames.write(w.to, blockFrame, w.block)
}

func (w *writer) finish() (Summary, error) {
	err := w.flush()
	if err == nil {
		err = w.frames.write(w.to, totalsFrame, kv.JSON(w.summary.Totals))
	}
	w.summary.FileBytes = w.frames.offset
	return w.summary, err
}
