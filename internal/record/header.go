package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rangekv/rangekv/kv"
)

const (
	// delimiters are those that a header is tried with.
	delimiters = ",;\t|"
	// maxHeaderLine bounds the search, so that a misspelt column is told of at once.
	maxHeaderLine = 1000
	maxNamesShown = 12
)

// sepLine is how a file tells spreadsheets its delimiter.
var sepLine = regexp.MustCompile(`^(?i)"?sep=([^"])"? *$`)

// ParseDelimiter reads a delimiter: one character, or "tab".
func ParseDelimiter(text string) (rune, error) {
	if text == "tab" || text == `\t` {
		return '\t', nil
	}
	r, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsRune("\x00\r\n\""+replacement, r) {
		return 0, kv.Errorf(kv.Invalid, `a delimiter is "tab", or one character that is neither a quote nor a line break`)
	}
	return r, nil
}

// trimmed returns a cell without padding. Files that were joined have a byte order mark among it.
func trimmed(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}

// header is a row, read with one delimiter, that may name the columns.
type header struct {
	// names are trimmed.
	names     []string
	delimiter rune
	// line and last are those that it begins and ends on.
	line, last int
}

func (h header) String() string {
	text := fmt.Sprintf("%.40q", h.names[:min(len(h.names), maxNamesShown)])
	if text = text[1 : len(text)-1]; len(h.names) > maxNamesShown {
		text += " and more"
	}
	return text
}

// headerSearch looks for the first row that has a column. It reads no further than it must.
type headerSearch struct {
	lines  *Lines
	column string
	// delimiter is zero unless the user or the file has stated it.
	delimiter rune
	// ahead has the lines from line on that have been read, and err is what came after them.
	line  int
	ahead [][]byte
	err   error
	// widest is the likeliest header of those that lack the column, and broken why one that may have it could not be read.
	widest     header
	broken     error
	brokenLine int
}

// peek returns the line that is some way ahead.
func (s *headerSearch) peek(i int) ([]byte, error) {
	if i == len(s.ahead) && s.err == nil {
		var line []byte
		if line, s.err = s.lines.nextAsItIs(); s.err == nil {
			s.ahead = append(s.ahead, bytes.Clone(line))
		}
	}
	if i == len(s.ahead) {
		return nil, s.err
	}
	return s.ahead[i], nil
}

// pass moves on to the line after one.
func (s *headerSearch) pass(last int) { s.ahead, s.line = s.ahead[last+1-s.line:], last+1 }

// rest returns each line after those that have been passed.
func (s *headerSearch) rest() ([]byte, error) {
	if len(s.ahead) == 0 && s.err == nil {
		return s.lines.nextAsItIs()
	}
	line, err := s.peek(0)
	if err == nil {
		s.pass(s.line)
	}
	return line, err
}

// find returns the header, and passes it. After an error, line is where that is.
func (s *headerSearch) find() (header, error) {
	for first := true; s.line <= maxHeaderLine; {
		line, err := s.peek(0)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return header{}, err
		}
		sep, last := sepLine.FindSubmatch(line), s.line
		switch {
		case trimmed(string(line)) == "":
		case first && bytes.HasPrefix(bytes.TrimSpace(line), []byte(`{"`)) && json.Valid(line):
			return header{}, kv.Errorf(kv.Invalid, "the line is JSON, and --key is for CSV and TSV: leave it out to import records")
		case sep != nil:
			stated, _ := ParseDelimiter(string(sep[1])) // or zero
			s.delimiter = cmp.Or(s.delimiter, stated)
		default:
			var found []header
			if found, last, err = s.try(line); err != nil {
				return header{}, err
			} else if found != nil {
				return s.choose(found)
			}
			first = false
		}
		s.pass(last)
	}
	return header{}, s.notFound()
}

// try reads the next row with each delimiter. It returns the readings that have the column, and the row's last line.
func (s *headerSearch) try(line []byte) (found []header, last int, _ error) {
	candidates, readable := []rune(delimiters), false
	if last = s.line; s.delimiter != 0 {
		candidates = []rune{s.delimiter}
	}
	var failure error
	for _, delimiter := range candidates {
		i := -1
		reader := newCellReader(func() ([]byte, error) { i++; return s.peek(i) }, s.line, delimiter)
		cells, err := reader.row()
		if errors.Is(reader.err, errCarriageReturn) && reader.line == s.line {
			return nil, 0, err
		} else if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		h := header{delimiter: delimiter, line: s.line, last: reader.line}
		for _, cell := range cells {
			h.names = append(h.names, trimmed(cell))
		}
		if readable, last = true, max(last, h.last); slices.ContainsFunc(h.names, s.matches) {
			found = append(found, h)
		} else if h.named() > s.widest.named() {
			s.widest = h
		}
	}
	if !readable && s.broken == nil && strings.Contains(strings.ToLower(string(line)), strings.ToLower(s.column)) {
		s.broken, s.brokenLine = failure, s.line
	}
	return found, last, nil
}

func (s *headerSearch) matches(name string) bool { return strings.EqualFold(name, s.column) }

func (h header) named() (n int) {
	for _, name := range h.names {
		n += min(len(name), 1)
	}
	return n
}

// choose returns the one reading of a header. A single name reads the same with any delimiter.
func (s *headerSearch) choose(found []header) (header, error) {
	h := found[0]
	switch found = slices.DeleteFunc(found, func(h header) bool { return len(h.names) == 1 }); len(found) {
	case 0:
	case 1:
		h = found[0]
	default:
		return h, kv.Errorf(kv.Invalid, "the header has the column %.80q whether %q or %q divides it: say which with --delimiter",
			s.column, found[0].delimiter, found[1].delimiter)
	}
	s.pass(h.last)
	return h, nil
}

func (s *headerSearch) notFound() error {
	where := "no row"
	if s.line > maxHeaderLine {
		where = fmt.Sprintf("no row in the first %d lines", maxHeaderLine)
	}
	if s.line = cmp.Or(s.brokenLine, s.widest.line, 1); s.broken != nil {
		return s.broken
	} else if s.widest.line == 0 {
		return kv.Errorf(kv.Invalid, "%s has the column %.80q, or any other", where, s.column)
	}
	return kv.Errorf(kv.Invalid, "%s has the column %.80q: this line has %v", where, s.column, s.widest)
}
