package backup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
	"github.com/golang/snappy"

	"github.com/rangekv/rangekv/kv"
)

// The kinds of frame.
const (
	headerFrame = 'H'
	blockFrame  = 'B'
	totalsFrame = 'T'
)

const (
	// A frame is its kind, the length of its body, the body, and a checksum.
	framePrefixBytes = 1 + 4
	checksumBytes    = 8
	// maxFrameBytes bounds a body, compressed or not. Only a header can come near it.
	maxFrameBytes = 64 << 20
)

// flaw is what is wrong with a file's bytes, as opposed to a failure to read them.
type flaw string

func (f flaw) Error() string { return string(f) }

const errCutShort flaw = "it is cut short"

// frames is a place in a file. Each checksum covers the one before it, so a frame is valid in only one place.
type frames struct {
	offset int64
	sum    uint64
	buffer bytes.Buffer
}

func (f *frames) seal(frame []byte) {
	digest := xxhash.NewWithSeed(f.sum)
	_, _ = digest.Write(frame) // it never fails
	f.sum = digest.Sum64()
}

func (f *frames) write(to io.Writer, kind byte, body []byte) error {
	packed := snappy.Encode(nil, body)
	if size := max(len(body), len(packed)); size > maxFrameBytes {
		return kv.Errorf(kv.TooLarge, "the keyspaces and their boundaries take %d bytes to describe: the limit is %d (64 MiB)", size, maxFrameBytes)
	}
	f.buffer.Reset()
	f.buffer.Write(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(packed))))
	f.buffer.Write(packed)
	f.seal(f.buffer.Bytes())
	f.buffer.Write(binary.BigEndian.AppendUint64(nil, f.sum))
	n, err := f.buffer.WriteTo(to)
	f.offset += n
	return err
}

// read returns the next frame, whose body is the caller's.
func (f *frames) read(from io.Reader) (kind byte, body []byte, err error) {
	damaged := func(why string) error { return flaw(fmt.Sprintf("the frame at byte %d %s", f.offset, why)) }
	f.buffer.Reset()
	if err := f.fill(from, framePrefixBytes); err != nil {
		return 0, nil, err
	}
	length := int64(binary.BigEndian.Uint32(f.buffer.Bytes()[1:]))
	if length > maxFrameBytes {
		return 0, nil, damaged("is too long")
	}
	if err := f.fill(from, length+checksumBytes); err != nil {
		return 0, nil, err
	}
	frame := f.buffer.Next(framePrefixBytes + int(length))
	if f.seal(frame); f.sum != binary.BigEndian.Uint64(f.buffer.Bytes()) {
		return 0, nil, damaged("does not match its checksum")
	}
	size, err := snappy.DecodedLen(frame[framePrefixBytes:])
	if err == nil && size <= maxFrameBytes {
		body, err = snappy.Decode(nil, frame[framePrefixBytes:])
	}
	if err != nil || size > maxFrameBytes {
		return 0, nil, damaged("cannot be decompressed")
	}
	f.offset += int64(len(frame) + checksumBytes)
	return frame[0], body, nil
}

// fill grows the buffer only as bytes arrive, so a damaged length costs no more memory than the file has.
func (f *frames) fill(from io.Reader, n int64) error {
	_, err := io.CopyN(&f.buffer, from, n)
	if errors.Is(err, io.EOF) {
		return errCutShort
	}
	return err
}
