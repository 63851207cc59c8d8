package rpc

import (
	"encoding/binary"
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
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

	mu   sync.Mutex
	work sync.Cond
	room sync.Cond
	// sealed are the parts of the next write that come before frame.
	sealed [][]byte
	frame  []byte
	// filled are the buffers that sealed parts are in.
	filled [][]byte
	large  []largeMessage
	closed bool
}

// largeMessage is the end of a buffer, of which rest is yet to be written.
type largeMessage struct{ buffer, rest []byte }

// overflow has the buffers that busy outboxes need besides their own two. Making
// those afresh would cost more than writing them does.
var overflow = sync.Pool{New: func() any { return new([]byte) }}

func borrowBuffer() []byte { return (*overflow.Get().(*[]byte))[:0] }

func returnBuffer(buffer []byte) {
	if cap(buffer) <= creditBytes {
		overflow.Put(&buffer)
	}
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

// Send queues the message that encode appends and tails complete, without
// blocking. The tails must never change. After Close it does nothing.
func (o *Outbox) Send(encode func([]byte) []byte, tails ...[]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	if len(o.frame) >= pieceBytes { // growing it would copy it
		o.sealed, o.filled, o.frame = append(o.sealed, o.frame), append(o.filled, o.frame), borrowBuffer()
	}
	start := len(o.frame)
	o.frame = encode(append(o.frame, make([]byte, headerBytes)...))
	size := len(o.frame) - start - headerBytes
	if o.order == SmallFirst && size > 2*pieceBytes && len(tails) == 0 {
		o.large = append(o.large, largeMessage{o.frame, o.frame[start+headerBytes:]})
		o.frame = append(borrowBuffer(), o.frame[:start]...)
		o.count(size)
	} else {
		for _, tail := range tails {
			size += len(tail)
		}
		binary.BigEndian.PutUint32(o.frame[start:], uint32(size))
		o.count(headerBytes + size)
		o.addTails(tails)
	}
	if start == 0 {
		o.work.Signal()
	}
}

func (o *Outbox) addTails(tails [][]byte) {
	for _, tail := range tails {
		if len(tail) < sharedBytes {
			o.frame = append(o.frame, tail...)
		} else {
			o.sealed, o.frame = append(o.sealed, slices.Clip(o.frame), tail), o.frame[len(o.frame):]
		}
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
		parts, frame, filled, queued := o.take(spare)
		if queued == 0 {
			return nil
		}
		var err error
		if parts == nil {
			_, err = w.Write(frame)
		} else {
			_, err = new(net.Buffers(parts)).WriteTo(w)
		}
		if err != nil {
			return err
		}
		o.count(-queued)
		if spare = frame[:0]; cap(spare) > keptBufferBytes {
			filled, spare = append(filled, spare), nil
		}
		for _, buffer := range filled {
			returnBuffer(buffer)
		}
	}
}

// take waits for something to write. If that is more than the frame, it returns all
// its parts, and the other buffers that are free once those have been written.
func (o *Outbox) take(spare []byte) (parts [][]byte, frame []byte, filled [][]byte, queued int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.room.Broadcast()
	for len(o.frame)+len(o.sealed)+len(o.large) == 0 && !o.closed {
		o.work.Wait()
	}
	if len(o.frame) < smallFrameBytes && len(o.sealed)+len(o.large) == 0 {
		// The first sender woke this goroutine ahead of others that are ready
		// to send. Letting them run saves a system call for each.
		o.mu.Unlock()
		runtime.Gosched()
		o.mu.Lock()
	}
	parts, frame, o.sealed, o.frame = o.sealed, o.frame, nil, spare
	filled, o.filled, queued = o.filled, nil, len(frame)
	for _, part := range parts {
		queued += len(part)
	}
	switch {
	case len(o.large) > 0:
		next := &o.large[0]
		piece := next.rest[:min(len(next.rest), pieceBytes)]
		rest := next.rest[len(piece):]
		if next.rest = rest; len(rest) == 0 {
			filled = append(filled, next.buffer)
			*next, o.large = largeMessage{}, o.large[1:]
		}
		frame = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(frame, pieceFlag|uint32(len(piece))), uint32(len(rest)))
		return append(parts, frame, piece), frame, filled, queued + len(piece)
	case parts != nil:
		parts = append(parts, frame)
	}
	return parts, frame, filled, queued
}
