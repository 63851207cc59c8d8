package record

import (
	"bytes"
	"encoding/base64"
	"math"

	"github.com/rangekv/rangekv/kv"
)

// parsePlain reads in one pass a record that is laid out as Append lays it out, with text
// that has only short escapes. That is nearly all of an export. It leaves any other to parseAny.
// The line must have no line break, which base64 would skip.
func parsePlain(line []byte) (row kv.Row, ok bool) {
	var short [128]byte
	key, rest, ok := cutField(short[:0], line, `{"key`)
	if !ok {
		return row, false
	}
	if row.Value, rest, ok = cutField(make([]byte, 0, len(rest)), rest, `,"value`); !ok {
		return row, false
	}
	if row.Key = string(key); len(rest) > 1 {
		_, rest, ok = cutString(short[:0], rest, `,"revision":"`)
	}
	return row, ok && string(rest) == "}"
}

// cutField is cutString, for a field that may be in base64. Its opening ends within its name.
func cutField(b, text []byte, opening string) (_, rest []byte, ok bool) {
	if text, ok = bytes.CutPrefix(text, []byte(opening)); !ok {
		return nil, nil, false
	}
	if text, ok = bytes.CutPrefix(text, []byte(base64Suffix+`":"`)); !ok {
		return cutString(b, text, `":"`)
	}
	encoded, rest, ok := bytes.Cut(text, []byte(`"`))
	b, err := base64.StdEncoding.AppendDecode(b, encoded)
	return b, rest, ok && err == nil
}

// unescaped has what each byte stands for after a backslash, or zero if that is not a short escape.
var unescaped = [math.MaxUint8 + 1]byte{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 'r': '\r', 't': '\t'}

// endsRun marks the bytes that do not stand for themselves in a JSON string.
var endsRun = func() (marked [math.MaxUint8 + 1]bool) {
	for c := range marked {
		marked[c] = c < ' ' || c == '"' || c == '\\'
	}
	return marked
}()

// cutString appends to b the string that follows an opening, and returns what follows its closing quote.
func cutString(b, text []byte, opening string) (_, rest []byte, ok bool) {
	for text, ok = bytes.CutPrefix(text, []byte(opening)); ok; {
		n := 0
		for n < len(text) && !endsRun[text[n]] {
			n++
		}
		switch b, text = append(b, text[:n]...), text[n:]; {
		case len(text) > 0 && text[0] == '"':
			return b, text[1:], true
		case len(text) > 1 && text[0] == '\\' && unescaped[text[1]] != 0:
			b, text = append(b, unescaped[text[1]]), text[2:]
		default:
			ok = false
		}
	}
	return nil, nil, false
}
