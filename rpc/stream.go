package rpc

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
)

// On the wire, a message follows a four-byte big-endian header: its length,
// and two flags that mark the pieces of a large one. A frame is whatever one
// write carries, which is all that queued during the write before it.
const (
	headerBytes = 4
	pieceFlag   = 1 << 31
	lastFlag    = 1 << 30

	// MaxMessageBytes bounds a message, with room for the largest Raft entry.
	MaxMessageBytes = 32 << 20
	// MaxQueuedBytes is the backlog from which a stream is Full.
	MaxQueuedBytes = 32 << 20

	pieceBytes      = 256 << 10
	readBufferBytes = 64 << 10
	keptBufferBytes = 1 << 20
	smallFrameBytes = 4 << 10
	// creditBytes is the most memory that a header alone can claim. A longer
	// message gets more as it arrives.
	creditBytes = 2 << 20
)

// Order says whether a stream may reorder messages.
type Order bool

// The orders.
const (
	// InOrder delivers messages as they were sent.
	InOrder Order = true
	// SmallFirst sends a large message in pieces, and lets small ones pass it.
	SmallFirst Order = false
)

// Outbox is the sending half of a stream. Messages may be queued before there
// is a connection. It is safe for concurrent use.
type Outbox struct {
	order  Order
	queued atomic.Int64
	pool   *Pool

	mu     sync.Mutex
	work   sync.Cond
	room   sync.Cond
	frame  []byte
	large  [][]byte
	closed bool
}

// NewOutbox returns an empty outbox.
func NewOutbox(order Order) *Outbox {
	o := &Outbox{order: order}
	o.work.L, o.room.L = &o.mu, &o.mu
	return o
}

// Pool bounds the backlogs of many outboxes together. Once it is spent, each may
// still hold a little, so that those whose readers keep up carry on.
type Pool struct {
	Bytes  int64
	queued atomic.Int64
}

// NewOutbox returns an empty outbox that draws on the pool.
func (p *Pool) NewOutbox(order Order) *Outbox {
	o := NewOutbox(order)
	o.pool = p
	return o
}

func (o *Outbox) count(bytes int) {
	if o.queued.Add(int64(bytes)); o.pool != nil {
		o.pool.queued.Add(int64(bytes))
	}
}

// Full reports whether the sender should hold back. Send itself never refuses.
func (o *Outbox) Full() bool {
	queued := o.queued.Load()
	return queued >= MaxQueuedBytes || queued >= pieceBytes && o.pool != nil && o.pool.queued.Load() >= o.pool.Bytes
}

// Send queues the message that encode appends, without blocking. After Close
// it does nothing.
func (o *Outbox) Send(encode func([]byte) []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	start := len(o.frame)
	o.frame = encode(append(o.frame, make([]byte, headerBytes)...))
	message := o.frame[start+headerBytes:]
	if o.order == SmallFirst && len(message) > 2*pieceBytes {
		o.large, o.frame = append(o.large, message), o.frame[:start:start]
		o.count(len(message))
	} else {
		binary.BigEndian.PutUint32(o.frame[start:], uint32(len(message)))
		o.count(headerBytes + len(message))
	}
	if start == 0 {
		o.work.Signal()
	}
}

// AwaitRoom blocks while the outbox is full and open.
func (o *Outbox) AwaitRoom() {
	if !o.Full() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.Full() && !o.closed {
		o.room.Wait()
	}
}

// Close makes Drain return once it has written what is queued.
func (o *Outbox) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.work.Signal()
	o.room.Broadcast()
}

// Drain writes frames to w until the outbox is closed or a write fails.
func (o *Outbox) Drain(w io.Writer) error {
	defer func() {
		o.Close()
		o.count(-int(o.queued.Load()))
	}()
	var spare []byte
	for {
		frame, piece, queued := o.take(spare)
		if queued == 0 {
			return nil
		}
		var err error
		if piece == nil {
			_, err = w.Write(frame)
		} else {
			_, err = (&net.Buffers{frame, piece}).WriteTo(w)
		}
		if err != nil {
			return err
		}
		o.count(-queued)
		if spare = frame[:0]; cap(spare) > keptBufferBytes {
			spare = nil
		}
	}
}

// take waits for a frame, which may end in the header of a piece.
func (o *Outbox) take(spare []byte) (frame, piece []byte, queued int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.room.Broadcast()
	for len(o.frame) == 0 && len(o.large) == 0 && !o.closed {
		o.work.Wait()
	}
	if len(o.frame) < smallFrameBytes {
		// The first sender woke this goroutine ahead of others that are ready
		// to send. Letting them run saves a system call for each.
		o.mu.Unlock()
		runtime.Gosched()
		o.mu.Lock()
	}
	frame, o.frame = o.frame, spare
	queued = len(frame)
	if len(o.large) == 0 {
		return frame, nil, queued
	}
	header := uint32(pieceFlag)
	if piece = o.large[0]; len(piece) > pieceBytes {
		piece, o.large[0] = piece[:pieceBytes], piece[pieceBytes:]
	} else {
		header |= lastFlag
		o.large[0], o.large = nil, o.large[1:]
	}
	return binary.BigEndian.AppendUint32(frame, header|uint32(len(piece))), piece, queued + len(piece)
}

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
	return in.r.Buffered()-headerBytes >= int(binary.BigEndian.Uint32(header)&^(pieceFlag|lastFlag))
}

// read takes one message, or one piece, off the wire.
func (in *Inbox) read() error {
	peeked, err := in.r.Peek(headerBytes)
	if err != nil {
		return err
	}
	header := binary.BigEndian.Uint32(peeked)
	_, _ = in.r.Discard(headerBytes) // cannot fail after the Peek
	size := int(header &^ (pieceFlag | lastFlag))
	if header&pieceFlag == 0 {
		message, err := in.fill(nil, size)
		in.messages = append(in.messages, message)
		return err
	}
	if in.pieces, err = in.fill(in.pieces, size); header&lastFlag != 0 {
		in.messages, in.pieces = append(in.messages, in.pieces), nil
	}
	return err
}

func (in *Inbox) fill(b []byte, size int) ([]byte, error) {
	if len(b)+size > in.limit {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", len(b)+size, in.limit)
	}
	for size > 0 {
		step := min(size, max(creditBytes, 7*len(b)))
		b, size = append(b, make([]byte, step)...), size-step
		if _, err := io.ReadFull(in.r, b[len(b)-step:]); err != nil {
			return b, err
		}
	}
	return b, nil
}
