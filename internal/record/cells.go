package record

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"

	"github.com/rangekv/rangekv/kv"
)

// cellReader splits lines into rows of cells. It hands encoding/csv a line at a time,
// so that it knows where each row begins, and an open quote cannot swallow a whole file.
type cellReader struct {
	csv *csv.Reader
	// next returns a line, without its ending.
	next func() ([]byte, error)
	// line is the number of the last line that was taken, and start that of the row's first.
	line, start int
	// beginsQuoted is set if the row's first cell is in quotes.
	beginsQuoted bool

	text     bytes.Buffer
	rowBytes int
	inQuotes bool
	err      error
}

// newCellReader returns a reader whose first line has a number.
func newCellReader(next func() ([]byte, error), first int, delimiter rune) *cellReader {
	r := &cellReader{next: next, line: first - 1}
	r.csv = csv.NewReader(r)
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.ReuseRecord = delimiter, -1, true
	return r
}

// Read is for encoding/csv.
func (r *cellReader) Read(p []byte) (int, error) {
	if r.text.Len() == 0 && r.err == nil {
		r.err = r.take()
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.text.Read(p)
}

func (r *cellReader) take() error {
	line, err := r.next()
	if r.line++; !r.inQuotes {
		r.start, r.rowBytes, r.beginsQuoted = r.line, 0, bytes.HasPrefix(line, []byte(`"`))
	}
	if err != nil {
		return err
	}
	if r.rowBytes += len(line) + 1; r.rowBytes > kv.MaxValueBytes {
		return kv.Errorf(kv.TooLarge, "the row is over the limit of %d bytes (8 MiB): look for a quote that is not closed", kv.MaxValueBytes)
	}
	for piece := range bytes.SplitAfterSeq(bytes.TrimSuffix(line, []byte("\r")), []byte("\r")) {
		r.inQuotes = r.inQuotes != (bytes.Count(piece, []byte(`"`))%2 == 1)
		if !r.inQuotes && bytes.HasSuffix(piece, []byte("\r")) {
			return errCarriageReturn
		}
	}
	r.text.Write(line)
	return r.text.WriteByte('\n')
}

const quoteRule = `a cell that has a quote must be in quotes, with its own doubled, as in "12"" pizza"`

// row returns the cells of the next line that is not empty, which are good until the next call, or io.EOF.
func (r *cellReader) row() ([]string, error) {
	cells, err := r.csv.Read()
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return cells, err
	case errors.Is(r.err, io.EOF):
		return nil, kv.Errorf(kv.Invalid, "a quote is opened in this row, and never closed: %s", quoteRule)
	case r.err != nil:
		err = r.err
	default:
		if stray, ok := errors.AsType[*csv.ParseError](err); ok {
			err = kv.Errorf(kv.Invalid, "there is a stray quote at byte %d of the line: %s", stray.Column, quoteRule)
		}
	}
	if r.line > r.start {
		err = fmt.Errorf("quotes carry this row on to line %d, where %w", r.line, err)
	}
	return nil, kv.Errorf(kv.Invalid, "%v", err)
}
