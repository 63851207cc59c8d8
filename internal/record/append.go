package record

import (
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/rangekv/rangekv/kv"
)

const base64Suffix = "_base64"

// Append appends a row's record, with no newline. With keysOnly it has no value.
func Append(b []byte, row kv.Row, keysOnly bool) []byte {
	b = AppendField(append(b, '{'), "key", []byte(row.Key))
	if !keysOnly {
		b = AppendField(append(b, ','), "value", row.Value)
	}
	b = strconv.AppendUint(append(b, `,"revision":"`...), uint64(row.Revision), 10)
	if row.Expires != 0 {
		b = time.Unix(0, int64(row.Expires)).UTC().AppendFormat(append(b, `","expires":"`...), time.RFC3339Nano)
	}
	return append(b, `"}`...)
}

// AppendChange appends the record of a watch's change, with no newline.
func AppendChange(b []byte, change kv.Change) []byte {
	b = Append(b, change.Row, change.Deleted)
	if b = b[:len(b)-1]; change.Deleted {
		b = append(b, `,"deleted":true`...)
	}
	if change.More {
		b = append(b, `,"more":true`...)
	}
	return append(b, '}')
}

// AppendProgress appends the line by which an idle watch says how far it has got, with no newline.
func AppendProgress(b []byte, through kv.Revision) []byte {
	return append(strconv.AppendUint(append(b, `{"revision":"`...), uint64(through), 10), `","progress":true}`...)
}

// AppendField appends "name":"data" or, if data is not UTF-8, "name_base64":"…".
// The name must need no escaping.
func AppendField(b []byte, name string, data []byte) []byte {
	b = append(append(b, '"'), name...)
	if utf8.Valid(data) {
		b = appendEscaped(append(b, `":"`...), data)
	} else {
		b = base64.StdEncoding.AppendEncode(append(b, base64Suffix+`":"`...), data)
	}
	return append(b, '"')
}

// mayNeedEscape marks the first bytes of the characters that appendEscaped escapes.
var mayNeedEscape = func() (marked [256]bool) {
	for c := range ' ' {
		marked[c] = true
	}
	for _, c := range []byte{'"', '\\', 0x7f, 0xc2, 0xe2} {
		marked[c] = true
	}
	return marked
}()

// appendEscaped escapes more than JSON asks: every control character, which a
// terminal would obey, and the separators at which some readers end a line.
func appendEscaped(b, text []byte) []byte {
	const hex = "0123456789abcdef"
	copied := 0
	for i, c := range text {
		if !mayNeedEscape[c] {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r > 0x9f && r != '\u2028' && r != '\u2029' {
			continue
		}
		b, copied = append(b, text[copied:i]...), i+size
		switch r {
		case '"', '\\':
			b = append(b, '\\', c)
		case '\n':
			b = append(b, `\n`...)
		case '\r':
			b = append(b, `\r`...)
		case '\t':
			b = append(b, `\t`...)
		default:
			b = append(b, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
	}
	return append(b, text[copied:]...)
}
