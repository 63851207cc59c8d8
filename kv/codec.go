package kv

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"unsafe"
)

// The binary encoding is a sequence of fields with no tags: numbers are
// varints, and bytes follow their length. Everything on the path of a read or
// write uses it. Administrative bodies, which are rare and change often, are JSON.

var errMalformed = errors.New("malformed message")

// AppendUint appends a number.
func AppendUint[T ~uint8 | ~uint16 | ~uint32 | ~uint64](b []byte, v T) []byte {
	return binary.AppendUvarint(b, uint64(v))
}

// AppendInt appends a number that may be negative.
func AppendInt[T ~int | ~int64](b []byte, v T) []byte { return binary.AppendVarint(b, int64(v)) }

// AppendCount appends the length of a list.
func AppendCount(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

// AppendBool appends a flag.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// AppendBytes appends bytes after their length.
func AppendBytes[T ~string | ~[]byte](b []byte, v T) []byte {
	return append(AppendCount(b, len(v)), v...)
}

// Decoder reads what the Append functions wrote. After the first fault every
// method returns zero, so a caller checks once, with Finish.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder reads from b, which must not change while results are in use.
func NewDecoder(b []byte) Decoder { return Decoder{rest: b} }

// Fail marks the input as malformed.
func (d *Decoder) Fail() { d.rest, d.failed = nil, true }

// Failed reports whether there has been a fault, after which a list should grow no more.
func (d *Decoder) Failed() bool { return d.failed }

// More reports whether input remains.
func (d *Decoder) More() bool { return len(d.rest) > 0 }

// Finish returns an error unless the input was well formed and wholly read.
func (d *Decoder) Finish() error {
	if d.failed || d.More() {
		return errMalformed
	}
	return nil
}

// Uint reads a number.
func (d *Decoder) Uint() uint64 {
	if len(d.rest) > 0 && d.rest[0] < 0x80 {
		v := d.rest[0]
		d.rest = d.rest[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// Int reads a number that may be negative.
func (d *Decoder) Int() int64 {
	v := d.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Bool reads a flag.
func (d *Decoder) Bool() bool { return d.Uint() != 0 }

// Count reads the length of a list. It is at most the bytes that remain, so it
// is safe to allocate by.
func (d *Decoder) Count() int {
	n := d.Uint()
	if n > uint64(len(d.rest)) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads bytes without copying them.
func (d *Decoder) Bytes() []byte { return d.Take(d.Count()) }

// Take reads n bytes that have no length before them, without copying them.
func (d *Decoder) Take(n int) []byte {
	if n > len(d.rest) {
		d.Fail()
		return nil
	}
	v := d.rest[:n:n]
	d.rest = d.rest[n:]
	return v
}

// Text reads a string that shares the input's memory.
func (d *Decoder) Text() string {
	v := d.Bytes()
	return unsafe.String(unsafe.SliceData(v), len(v))
}

// OwnedText reads a string that outlives the input.
func (d *Decoder) OwnedText() string { return string(d.Bytes()) }

// JSON encodes one of this project's own types, which cannot fail.
func JSON(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encoding %T: %v", v, err))
	}
	return b
}

// ParseJSON decodes an administrative body.
func ParseJSON[T any](b []byte) (T, error) {
	var v T
	if err := json.Unmarshal(b, &v); err != nil {
		return v, Errorf(Invalid, "malformed %T: %v", v, err)
	}
	return v, nil
}
