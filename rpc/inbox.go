package rpc

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// Inbox is the receiving half of a stream, for one goroutine.
type Inbox struct {
	r        *bufio.Reader
	limit    int
	pieces   []byte
	messages [][]byte
}

// NewInbox reads messages from r.
func NewInbox(r io.Reader) *Inbox {
	return &Inbox{r: bufio.NewReaderSize(r, readBufferBytes), limit: MaxMessageBytes}
}

// Receive waits for a message, and returns it with all others that have
// arrived whole. Each message belongs to the caller; the list is reused.
func (in *Inbox) Receive() ([][]byte, error) {
	clear(in.messages)
	in.messages = in.messages[:0]
	for len(in.messages) == 0 || in.buffered() {
		if err := in.read(); err != nil {
			return nil, err
		}
	}
	return in.messages, nil
}

func (in *Inbox) buffered() bool {
	if in.r.Buffered() < headerBytes {
		return false
	}
	header, _ := in.r.Peek(headerBytes)
	return in.r.Buffered()-headerBytes >= int(binary.BigEndian.Uint32(header)) // never, for a piece
}

func (in *Inbox) number() (uint32, error) {
	peeked, err := in.r.Peek(headerBytes)
	if err != nil {
		return 0, err
	}
	n := binary.BigEndian.Uint32(peeked)
	_, err = in.r.Discard(headerBytes)
	return n, err
}

// read takes one message, or one piece, off the wire.
func (in *Inbox) read() error {
	header, err := in.number()
	if err != nil {
		return err
	}
	if header&pieceFlag == 0 {
		message, err := in.fill(nil, int(header), 0)
		in.messages = append(in.messages, message)
		return err
	}
	rest, err := in.number()
	if err != nil {
		return err
	}
	if in.pieces, err = in.fill(in.pieces, int(header&^pieceFlag), int(rest)); rest == 0 {
		in.messages, in.pieces = append(in.messages, in.pieces), nil
	}
	return err
}

// fill appends size bytes, and leaves room for the rest that are to come.
func (in *Inbox) fill(b []byte, size, rest int) ([]byte, error) {
	total := len(b) + size + rest
	if total > in.limit {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", total, in.limit)
	}
	for end := len(b) + size; len(b) < end; {
		if len(b) == cap(b) {
			b = append(make([]byte, 0, min(total, max(creditBytes, 8*len(b)))), b...)
		}
		more := b[len(b):min(end, cap(b))]
		if _, err := io.ReadFull(in.r, more); err != nil {
			return b, err
		}
		b = b[:len(b)+len(more)]
	}
	return b, nil
}
