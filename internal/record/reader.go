package record

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/rangekv/rangekv/kv"
)

// MaxLineBytes fits the largest key and value with each byte escaped as \u0000.
const MaxLineBytes = 6*(kv.MaxKeyBytes+kv.MaxValueBytes) + 1<<10

const recordShape = `each line must be one record, as in {"key":"a","value":"b"}`

// Reader reads records from JSON Lines.
type Reader struct {
	lines *Lines
	begun bool
}

// NewReader returns a reader of the text that Lines accepts.
func NewReader(r io.Reader) *Reader { return &Reader{lines: NewLines(r, MaxLineBytes)} }

// Line returns the number, from 1, of the line that Next last read or refused.
func (r *Reader) Line() int { return r.lines.Line() }

// Next returns the next record's key, value and expiry, which are within the limits and
// belong to the caller, or io.EOF. A record's revision is ignored. A bad line
// gives a *kv.Error.
func (r *Reader) Next() (kv.Row, error) {
	line, err := r.lines.Next()
	if err != nil {
		return kv.Row{}, err
	}
	line = bytes.TrimLeft(line, " \t")
	row, err := parse(line)
	if !r.begun && line[0] != '{' {
		err = fmt.Errorf("%w; to import CSV or TSV, name the column of its keys with --key", err)
	}
	r.begun = true
	return row, err
}

func parse(line []byte) (row kv.Row, err error) {
	row, ok := parsePlain(line)
	if !ok {
		if row, err = parseAny(line); err != nil {
			return kv.Row{}, err
		}
	}
	return checked(row)
}

// checked returns a row, unless it breaks a limit.
func checked(row kv.Row) (kv.Row, error) {
	if err := cmp.Or(kv.CheckKeySize(len(row.Key)), kv.CheckValueSize(int64(len(row.Value)))); err != nil {
		return kv.Row{}, err
	}
	return row, nil
}

// parseAny walks the fields itself, because json.Unmarshal would let a repeated
// field, a name in another case and half a surrogate pair pass unnoticed.
func parseAny(line []byte) (kv.Row, error) {
	if line[0] != '{' {
		return kv.Row{}, kv.Errorf(kv.Invalid, "%.40q is not a JSON object: %s", line, recordShape)
	}
	if !json.Valid(line) {
		return kv.Row{}, kv.Errorf(kv.Invalid, "bad JSON (%v): %s", json.Unmarshal(line, new(any)), recordShape)
	}
	var key, value field
	var expires kv.Revision
	var err error
	gjson.ParseBytes(line).ForEach(func(name, content gjson.Result) bool {
		switch name.Str {
		case "key", "key" + base64Suffix:
			err = key.set(name.Str, content)
		case "value", "value" + base64Suffix:
			err = value.set(name.Str, content)
		case "expires":
			expires, err = parseExpiry(content, expires)
		case "revision":
		default:
			err = kv.Errorf(kv.Invalid, "unknown field %.80q: a record has key or key_base64, "+
				"value or value_base64, and perhaps revision and expires", name.Str)
		}
		return err == nil
	})
	switch {
	case err != nil:
		return kv.Row{}, err
	case key.name == "":
		return kv.Row{}, kv.Errorf(kv.Invalid, `the record has no "key" or "key_base64"`)
	case value.name == "":
		return kv.Row{}, kv.Errorf(kv.Invalid, `the record has no "value" or "value_base64"`)
	}
	return kv.Row{Key: string(key.data), Value: value.data, Expires: expires}, nil
}

func parseExpiry(content gjson.Result, earlier kv.Revision) (kv.Revision, error) {
	at, err := time.Parse(time.RFC3339Nano, content.Str)
	switch {
	case earlier != 0:
		return 0, kv.Errorf(kv.Invalid, `the record has "expires" twice: give one`)
	case err != nil || kv.RevisionAt(at) == math.MaxInt64:
		return 0, kv.Errorf(kv.Invalid, `"expires" must be a time such as "2027-01-02T15:04:05Z", before the year 2262, not %.40q`, content.Raw)
	}
	return kv.RevisionAt(at), nil
}

// field is a record's key or value, and the name that it came under.
type field struct {
	name string
	data []byte
}

func (f *field) set(name string, content gjson.Result) error {
	if f.name != "" {
		return kv.Errorf(kv.Invalid, "the record has both %q and %q: give one", f.name, name)
	}
	f.name = name
	if content.Type != gjson.String {
		return kv.Errorf(kv.Invalid, "%q must be a string, not %.40q", name, content.Raw)
	}
	if strings.HasSuffix(name, base64Suffix) {
		var err error
		if f.data, err = base64.StdEncoding.DecodeString(content.Str); err != nil {
			return kv.Errorf(kv.Invalid, "%q is not standard, padded base64: %v", name, err)
		}
		return nil
	}
	if strings.Contains(content.Str, replacement) {
		if half := surrogate.FindString(wholeEscapes.ReplaceAllString(content.Raw, "")); half != "" {
			return kv.Errorf(kv.Invalid, "%q has %s, half of a surrogate pair: put bytes that are not text in %q",
				name, half, name+base64Suffix)
		}
	}
	f.data = []byte(content.Str)
	return nil
}

// Once escaped backslashes and whole pairs are gone, any surrogate is a lone one.
var (
	wholeEscapes = regexp.MustCompile(`\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)
	surrogate    = regexp.MustCompile(`\\u[dD][89a-fA-F]..`)
)
