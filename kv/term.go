package kv

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Field names a field of a JSON object. A dot leads into a nested object, and \. is a dot in a name.
type Field string

const maxFieldBytes = 256

// path returns the field in gjson's syntax, with none of its wildcards or modifiers.
func (f Field) path() (path string, complete bool) {
	if f != "" && !strings.ContainsFunc(string(f), func(r rune) bool { return r != '_' && (r|0x20 < 'a' || r|0x20 > 'z') }) {
		return string(f), true
	}
	names := strings.Split(strings.ReplaceAll(string(f), `\.`, "\x00"), ".")
	for i, name := range names {
		names[i] = gjson.Escape(strings.ReplaceAll(name, "\x00", "."))
	}
	return strings.Join(names, "."), !slices.Contains(names, "")
}

func (f Field) check() error {
	if _, complete := f.path(); !complete || len(f) > maxFieldBytes || !utf8.ValidString(string(f)) || strings.Contains(string(f), "\x00") {
		return Errorf(Invalid, "%.80q is not a field: give a name of up to %d bytes, such as email or address.city", f, maxFieldBytes)
	}
	return nil
}

// Of returns the field's term in a value. There is none unless the value is a
// JSON object in which the field is a string, a number, true, false or null.
func (f Field) Of(value []byte) Term {
	text := unsafe.String(unsafe.SliceData(value), len(value))
	if !strings.HasPrefix(strings.TrimLeft(text, " \t\r\n"), "{") {
		return ""
	}
	path, _ := f.path()
	found := gjson.Get(text, path)
	// Unlike gjson's, this check bounds its depth.
	if !found.Exists() || !json.Valid(value) {
		return ""
	}
	return termOf(found)
}

// Term is a JSON scalar, encoded so that terms sort as null, false, true,
// numbers by value and strings bytewise. None begins with another. "" is none.
type Term string

// The first byte of a term.
const (
	nullTag = 1 + iota
	falseTag
	trueTag
	negativeTag
	zeroTag
	positiveTag
	stringTag
)

// MaxTermBytes is how much of a string or of a number's digits sorts. A digest stands for the rest.
const MaxTermBytes = 1024

// maxEntryBytes bounds what follows the ID in the key of an index's entry.
const maxEntryBytes = MaxKeyBytes + 2*(MaxTermBytes+sha256.Size) + 16

func termOf(value gjson.Result) Term {
	switch value.Type {
	case gjson.Null:
		return Term([]byte{nullTag})
	case gjson.False:
		return Term([]byte{falseTag})
	case gjson.True:
		return Term([]byte{trueTag})
	case gjson.Number:
		return numberTerm(value.Raw)
	case gjson.String:
		return StringTerm(value.Str)
	default:
		return ""
	}
}

// ParseTerm returns the term of a JSON scalar, or none for any other text.
func ParseTerm(text string) Term {
	if !json.Valid([]byte(text)) {
		return ""
	}
	return termOf(gjson.Parse(text))
}

// StringTerm returns the term of a string.
func StringTerm(text string) Term { return Term(appendBounded([]byte{stringTag}, text)) }

// appendBounded appends text so that it keeps its order whatever follows.
func appendBounded(b []byte, text string) []byte {
	if len(text) > MaxTermBytes {
		sum := sha256.Sum256([]byte(text))
		text = text[:MaxTermBytes] + string(sum[:])
	}
	return append(append(b, strings.ReplaceAll(text, "\x00", "\x00\xff")...), 0, 1)
}

// numberTerm keeps every digit, so that identifiers too long for a float64 stay distinct.
func numberTerm(text string) Term {
	text, negative := strings.CutPrefix(strings.ToLower(text), "-")
	text, power, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(text, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return Term([]byte{zeroTag})
	}
	exponent, _ := strconv.ParseInt(power, 10, 31) // zero if there is none, and the limit if it is beyond that
	exponent += int64(len(digits) - len(fraction))
	term := appendBounded(binary.BigEndian.AppendUint32([]byte{positiveTag}, uint32(exponent+1<<31)), strings.TrimRight(digits, "0"))
	if negative {
		for i := range term {
			term[i] = ^term[i]
		}
		term[0] = negativeTag
	}
	return Term(term)
}

// CutTerm divides the key of an entry into its term and the rest.
func CutTerm(entry string) (Term, string) {
	from, end := 1, "\x00\x01"
	switch {
	case entry == "":
		return "", ""
	case entry[0] == negativeTag:
		from, end = 5, "\xff\xfe"
	case entry[0] == positiveTag:
		from = 5
	case entry[0] != stringTag:
		end = ""
	}
	from = min(from, len(entry))
	n := min(from+max(strings.Index(entry[from:], end), 0)+len(end), len(entry))
	return Term(entry[:n]), entry[n:]
}

// Equal returns the bounds of the entries that have the term.
func (t Term) Equal() Sieve { return Sieve{Low: string(t), High: PrefixEnd(string(t))} }

// IsNumber reports whether the term is of a number.
func (t Term) IsNumber() bool { return t != "" && t[0] >= negativeTag && t[0] <= positiveTag }

// Between returns the bounds of the entries from one term up to but excluding
// another. With just one given, the other is the end of the numbers or the strings.
func Between(start, end Term) Sieve {
	bounds := Sieve{Low: string(start), High: string(end)}
	switch {
	case start.IsNumber() && end == "":
		bounds.High = string([]byte{stringTag})
	case start == "" && end.IsNumber():
		bounds.Low = string([]byte{negativeTag})
	case start == "" && end != "" && end[0] == stringTag:
		bounds.Low = string([]byte{stringTag})
	}
	return bounds
}

// ParseQuery returns, in order, the bounds of a query whose value, or else whose bounds, a user has typed as text.
func ParseQuery(value *string, start, end string) ([]Sieve, error) {
	switch {
	case value == nil:
		return []Sieve{spanning(start, end)}, nil
	case start != "" || end != "":
		return nil, Errorf(Invalid, "a query takes a value, or a start and an end, but not both")
	}
	return matching(*value), nil
}

// matching returns, in order, the bounds that a value typed as text stands for.
// 42 is both the number and the string, and "42", with its quotes, only the string.
func matching(text string) []Sieve {
	switch term := ParseTerm(text); {
	case term == "" || strings.TrimSpace(text) != text:
		return []Sieve{StringTerm(text).Equal()}
	case term[0] == stringTag:
		return []Sieve{term.Equal()}
	default:
		return []Sieve{term.Equal(), StringTerm(text).Equal()}
	}
}

// spanning returns the bounds that two typed as text stand for. An empty one is
// open. They are numbers if all that are given look like them, and otherwise strings.
func spanning(start, end string) Sieve {
	numbers := (start == "" || ParseTerm(start).IsNumber()) && (end == "" || ParseTerm(end).IsNumber())
	bound := func(text string) Term {
		if term := ParseTerm(text); text == "" || numbers || term != "" && text[0] == '"' {
			return term
		}
		return StringTerm(text)
	}
	return Between(bound(start), bound(end))
}
