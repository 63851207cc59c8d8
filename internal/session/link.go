package session

import (
	"context"
	"fmt"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// link is the one stream to an address, from the first request queued for it
// until it breaks.
type link struct {
	addr   string
	outbox *rpc.Outbox
	reset  context.CancelFunc
}

// effects is the session as its router sees it. The router calls it with mu held.
type effects Session

func (e *effects) WakeAt(at time.Duration) { e.timer.Reset(at - (*Session)(e).now()) }

func (e *effects) Reset(addr string) {
	if l := e.links[addr]; l != nil {
		l.reset()
	}
}

func (e *effects) Send(addr string, request *kv.Request) bool {
	l := e.links[addr]
	if l == nil {
		if e.ctx.Err() != nil {
			return false
		}
		ctx, reset := context.WithCancel(e.ctx)
		l = &link{addr: addr, outbox: rpc.NewOutbox(rpc.SmallFirst), reset: reset}
		e.links[addr] = l
		hello := rpc.Hello{Channel: rpc.ClientChannel}
		if catalog := e.router.Catalog(); catalog != nil {
			hello.Cluster = catalog.Cluster
		}
		e.workers.Go(func() { (*Session)(e).run(ctx, l, hello) })
	}
	if l.outbox.Full() {
		return false
	}
	l.outbox.Send(request.Append)
	return true
}

// run connects a link, and serves it until it breaks.
func (s *Session) run(ctx context.Context, l *link, hello rpc.Hello) {
	defer l.reset()
	conn, err := rpc.Open(ctx, s.options.Dial, l.addr, hello)
	connected := err == nil
	if connected {
		detach := context.AfterFunc(ctx, func() { _ = conn.Close() })
		s.workers.Go(func() {
			_ = l.outbox.Drain(conn.Conn) // closing makes the reader report it
			_ = conn.Close()
		})
		err = fmt.Errorf("the connection to %s broke: %w", l.addr, s.read(l, conn))
		detach()
		_ = conn.Close()
	}
	l.outbox.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.links, l.addr)
	s.router.LinkDown(s.now(), l.addr, connected, err)
}

func (s *Session) read(l *link, conn *rpc.Conn) error {
	for {
		messages, err := conn.Receive()
		if err == nil {
			err = s.deliver(l, messages)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Session) deliver(l *link, messages [][]byte) error {
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	var reply kv.Reply
	for _, message := range messages {
		d := kv.NewDecoder(message)
		d.Reply(&reply)
		if err := d.Finish(); err != nil {
			return err
		}
		s.router.Receive(now, l.addr, &reply)
	}
	return nil
}
