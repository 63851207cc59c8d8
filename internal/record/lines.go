package record

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rangekv/rangekv/kv"
)

const readBufferBytes = 64 << 10

// Lines reads text a line at a time: UTF-8, or UTF-16 after a byte order mark,
// with LF, CRLF or CR endings.
type Lines struct {
	raw, text *bufio.Reader
	maxBytes  int
	number    int
	line      []byte
	utf16     bool
}

// NewLines returns a reader that refuses any line of over maxBytes.
func NewLines(r io.Reader, maxBytes int) *Lines {
	raw := bufio.NewReaderSize(r, readBufferBytes)
	// The fallback is Nop, since the UTF-8 decoder would replace invalid bytes.
	text := transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	return &Lines{raw: raw, text: bufio.NewReaderSize(text, readBufferBytes), maxBytes: maxBytes}
}

// Line returns the number, from 1, of the line that Next last read or refused.
func (l *Lines) Line() int { return l.number }

// Next returns the next line that is not blank, without its ending, or io.EOF.
// The line is good until the next call. Any other error ends the reading.
func (l *Lines) Next() ([]byte, error) {
	for {
		line, err := l.nextAsItIs()
		switch {
		case err != nil:
			return nil, err
		case bytes.IndexByte(line, '\r') >= 0:
			return nil, kv.Errorf(kv.Invalid, "%v", errCarriageReturn)
		case len(bytes.Trim(line, " \t")) > 0:
			return line, nil
		}
	}
}

var errCarriageReturn = errors.New("the line has a carriage return inside it: end all lines alike, with LF or CRLF")

// nextAsItIs is Next, but the line may be blank, or have a carriage return.
func (l *Lines) nextAsItIs() ([]byte, error) {
	if l.number == 0 {
		first, err := l.raw.Peek(1)
		if err != nil {
			l.number++
			return nil, err
		}
		l.utf16 = first[0] >= 0xfe // either byte of its mark; neither occurs in UTF-8
	}
	l.number++
	line, err := l.read()
	if err != nil {
		return nil, err
	}
	return line, l.checkText(line)
}

func (l *Lines) read() ([]byte, error) {
	l.line = l.line[:0]
	for {
		piece, err := l.text.ReadSlice('\n')
		if l.number == 1 && len(l.line) == 0 && endsLinesWithCR(piece) {
			l.text = bufio.NewReaderSize(crAsLF{io.MultiReader(bytes.NewReader(bytes.Clone(piece)), l.text)}, readBufferBytes)
			continue
		}
		l.line = append(l.line, piece...)
		line := bytes.TrimSuffix(bytes.TrimSuffix(l.line, []byte("\n")), []byte("\r"))
		switch {
		case len(line) > l.maxBytes:
			return nil, kv.Errorf(kv.TooLarge, "the line is over the limit of %d bytes", l.maxBytes)
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil, errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		default:
			return nil, err
		}
	}
}

// endsLinesWithCR reports whether the start of a file, up to any LF, is as spreadsheets on
// a Mac may save it: a CR ends each line, and an LF is only ever in a quoted cell.
func endsLinesWithCR(start []byte) bool {
	quoted := func(before []byte) bool { return bytes.Count(before, []byte(`"`))%2 == 1 }
	first, _, found := bytes.Cut(bytes.TrimRight(start, "\r\n"), []byte("\r"))
	return found && !quoted(first) && (quoted(start) || !bytes.HasSuffix(start, []byte("\n")))
}

type crAsLF struct{ io.Reader }

func (r crAsLF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// checkText refuses a line that would be stored as something its writer did not mean.
func (l *Lines) checkText(line []byte) error {
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return kv.Errorf(kv.Invalid, "the line has a NUL byte, so the input is binary, or UTF-16 with no "+
			"byte order mark: save it as UTF-8")
	case !utf8.Valid(line):
		return kv.Errorf(kv.Invalid, "the line is not UTF-8: save the input as UTF-8")
	case l.utf16 && bytes.Contains(line, []byte(replacement)):
		return kv.Errorf(kv.Invalid, "the line has broken UTF-16, or the U+FFFD that stands for it: "+
			"save the input as UTF-8")
	}
	return nil
}

// replacement is what decoders put, without an error, for half a surrogate pair.
const replacement = string(utf8.RuneError)
