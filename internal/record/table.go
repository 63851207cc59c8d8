package record

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// Table reads CSV or TSV. The key of a row is its cell in one column, and its
// value is a JSON object of all its cells. docs/import.md gives the rules.
type Table struct {
	search headerSearch
	header header
	// rows is nil until the header has been found.
	rows *cellReader
	key  int
	// fields has, for each column with a name, what comes before its cell in a value.
	fields [][]byte
	value  []byte
}

// NewTable returns a reader of the text that Lines accepts. With no delimiter, it finds that from the header.
func NewTable(r io.Reader, keyColumn string, delimiter rune) *Table {
	return &Table{search: headerSearch{lines: NewLines(r, kv.MaxValueBytes), column: trimmed(keyColumn), delimiter: delimiter, line: 1}}
}

// Line returns the number, from 1, of the first line of the row that Next last read or refused.
func (t *Table) Line() int {
	if t.rows != nil {
		return t.rows.start
	}
	return cmp.Or(t.header.line, t.search.line)
}

// Next is that of a Reader.
func (t *Table) Next() (kv.Row, error) {
	if t.rows == nil {
		if err := t.begin(); err != nil {
			return kv.Row{}, err
		}
	}
	for {
		cells, err := t.rows.row()
		if err != nil {
			return kv.Row{}, err
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return trimmed(cell) != "" }) {
			return t.convert(cells)
		}
	}
}

func (t *Table) begin() (err error) {
	if t.header, err = t.search.find(); err != nil {
		return err
	}
	names, column := t.header.names, t.search.column
	if t.key = slices.Index(names, column); t.key < 0 {
		t.key = slices.IndexFunc(names, t.search.matches)
		if other := slices.IndexFunc(names[t.key+1:], t.search.matches); other >= 0 {
			return kv.Errorf(kv.Invalid, "the columns %.80q and %.80q could each be the key: rename one, or give its name exactly",
				names[t.key], names[t.key+1+other])
		}
	}
	// So that files which differ only in the case of this name give the same values.
	names[t.key], t.fields = column, make([][]byte, len(names))
	seen := map[string]int{}
	for i, name := range names {
		if name == "" {
			continue
		}
		if seen[name] != 0 {
			return kv.Errorf(kv.Invalid, "columns %d and %d are both named %.80q: rename one", seen[name], i+1, name)
		}
		seen[name], t.fields[i] = i+1, append(appendEscaped([]byte(`,"`), []byte(name)), `":"`...)
	}
	t.rows = newCellReader(t.search.rest, t.header.last+1, t.header.delimiter)
	return nil
}

func (t *Table) convert(cells []string) (kv.Row, error) {
	if err := t.check(cells); err != nil {
		return kv.Row{}, err
	}
	b := t.value[:0]
	for i, cell := range cells {
		if t.fields[i] != nil {
			b = append(appendEscaped(append(b, t.fields[i]...), []byte(cell)), '"')
		} else if trimmed(cell) != "" {
			return kv.Row{}, kv.Errorf(kv.Invalid, "column %d has %.40q, but no name in the header at line %d: give it one", i+1, cell, t.header.line)
		}
	}
	b[0] = '{' // in place of the first field's comma
	b = append(b, '}')
	t.value = b
	return checked(kv.Row{Key: cells[t.key], Value: bytes.Clone(b)})
}

// check refuses a row that could be meant in more than one way.
func (t *Table) check(cells []string) error {
	h := &t.header
	switch {
	case len(cells) > len(h.names):
		return kv.Errorf(kv.Invalid, "the row has %d cells, and the header at line %d only %d: put quotes around a cell that has %q",
			len(cells), h.line, len(h.names), h.delimiter)
	case len(cells) < len(h.names):
		return kv.Errorf(kv.Invalid, "the row has only %d of the %d cells that the header at line %d has: add empty ones, or remove the row",
			len(cells), len(h.names), h.line)
	case len(cells) == 1 && t.search.delimiter == 0 && !t.rows.beginsQuoted && strings.ContainsAny(cells[0], delimiters):
		return kv.Errorf(kv.Invalid, "%.40q may be several cells, and the header at line %d has one: "+
			"remove that line if it is a title, or else give --delimiter ,", cells[0], h.line)
	case trimmed(cells[t.key]) == "":
		return kv.Errorf(kv.Invalid, "the key is empty: the row has nothing in the column %.80q", h.names[t.key])
	case slices.EqualFunc(cells, h.names, func(cell, name string) bool { return strings.EqualFold(trimmed(cell), name) }):
		return kv.Errorf(kv.Invalid, "the row repeats the header at line %d: remove it, or import each table on its own", h.line)
	}
	return nil
}
