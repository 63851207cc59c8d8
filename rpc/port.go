package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// acceptRetry spaces out failures to accept, such as for want of file descriptors.
const acceptRetry = 50 * time.Millisecond

// Port shares one listener between streams and gRPC. As a net.Listener it
// yields the connections that are not streams.
type Port struct {
	listener net.Listener
	stream   func(net.Conn)
	others   chan net.Conn
	ctx      context.Context
	stop     context.CancelFunc
	handlers sync.WaitGroup
}

// Share accepts on listener, and calls stream, on a goroutine of its own, with
// each connection that is ready for Greet. It closes the connection afterwards.
func Share(listener net.Listener, stream func(net.Conn)) *Port {
	p := &Port{listener: listener, stream: stream, others: make(chan net.Conn)}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.handlers.Go(p.acceptAll)
	return p
}

func (p *Port) acceptAll() {
	for {
		conn, err := p.listener.Accept()
		switch {
		case err == nil:
			p.handlers.Go(func() { p.sort(conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptRetry)
		}
	}
}

// Dial connects to the port from inside the process.
func (p *Port) Dial() (net.Conn, error) {
	if p.ctx.Err() != nil {
		return nil, net.ErrClosed
	}
	near, far := net.Pipe()
	p.handlers.Go(func() { p.sort(far) })
	return near, nil
}

func (p *Port) sort(conn net.Conn) {
	detach := context.AfterFunc(p.ctx, func() { _ = conn.Close() })
	defer detach()
	first := make([]byte, len(magic))
	_ = conn.SetReadDeadline(time.Now().Add(greetingTimeout)) // a broken connection fails the read
	_, err := io.ReadFull(conn, first)
	_ = conn.SetReadDeadline(time.Time{})
	switch {
	case err != nil:
	case string(first) == magic:
		p.stream(conn)
	default:
		select {
		case p.others <- replayed{Conn: conn, r: io.MultiReader(bytes.NewReader(first), conn)}:
			return
		case <-p.ctx.Done():
		}
	}
	_ = conn.Close()
}

// Accept returns the next connection that is not a stream.
func (p *Port) Accept() (net.Conn, error) {
	select {
	case conn := <-p.others:
		return conn, nil
	case <-p.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Addr returns the address that the port listens on.
func (p *Port) Addr() net.Addr { return p.listener.Addr() }

// Close stops accepting, and ends every stream.
func (p *Port) Close() error {
	p.stop()
	_ = p.listener.Close() // fails only if it is closed already
	return nil
}

// Wait returns, after Close, once every call of the stream function has.
func (p *Port) Wait() { p.handlers.Wait() }

// replayed is a connection that gives back the bytes it was sorted by.
type replayed struct {
	net.Conn
	r io.Reader
}

func (c replayed) Read(b []byte) (int, error) { return c.r.Read(b) }
