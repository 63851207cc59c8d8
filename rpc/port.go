package rpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// acceptRetry spaces out failures to accept, such as for want of file descriptors.
const acceptRetry = 50 * time.Millisecond

// Port shares one listener between streams and gRPC.
type Port struct {
	// TLS, if it is set before Start, is spoken with the callers that ask for it. Of the
	// others only streams are passed on, so that their greetings can be refused with the reason.
	TLS *tls.Config

	listener net.Listener
	stream   func(net.Conn)
	others   *others
	ctx      context.Context
	stop     context.CancelFunc
	handlers sync.WaitGroup
}

// Share returns a port that will call stream, on a goroutine of its own, with
// each connection that is ready for Greet, and close the connection afterwards.
func Share(listener net.Listener, stream func(net.Conn)) *Port {
	p := &Port{listener: listener, stream: stream}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.others = &others{Listener: listener, conns: make(chan net.Conn)}
	p.others.ctx, p.others.stop = context.WithCancel(p.ctx)
	return p
}

// Start begins to accept.
func (p *Port) Start() { p.handlers.Go(p.acceptAll) }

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
	p.handlers.Go(func() { p.sort(inProcess{far}) })
	return near, nil
}

func (p *Port) sort(raw net.Conn) {
	detach := context.AfterFunc(p.ctx, func() { _ = raw.Close() })
	defer detach()
	conn := raw
	first, err := opening(conn)
	if err == nil && p.TLS != nil && first[0] == handshakeRecord {
		conn = tls.Server(replay(conn, first), p.TLS)
		first, err = opening(conn)
	}
	switch {
	case err != nil:
	case string(first) == magic:
		p.stream(conn)
	case p.TLS == nil || conn != raw:
		select {
		case p.others.conns <- replay(conn, first):
			return
		case <-p.others.ctx.Done():
		}
	}
	_ = conn.Close()
}

// opening reads the bytes that a connection is sorted by.
func opening(conn net.Conn) ([]byte, error) {
	first := make([]byte, len(magic))
	_ = conn.SetDeadline(time.Now().Add(greetingTimeout)) // a broken connection fails the read
	_, err := io.ReadFull(conn, first)
	_ = conn.SetDeadline(time.Time{})
	return first, err
}

// Others returns a listener of the connections that are not streams. Closing
// it leaves the streams alone.
func (p *Port) Others() net.Listener { return p.others }

// Close stops accepting, ends every stream, and waits for their handlers.
func (p *Port) Close() {
	p.stop()
	_ = p.listener.Close() // fails only if it is closed already
	p.handlers.Wait()
}

type others struct {
	net.Listener
	conns chan net.Conn
	ctx   context.Context
	stop  context.CancelFunc
}

func (o *others) Accept() (net.Conn, error) {
	select {
	case conn := <-o.conns:
		return conn, nil
	case <-o.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (o *others) Close() error {
	o.stop()
	return nil
}

// replayed is a connection that gives back the bytes it was sorted by.
type replayed struct {
	net.Conn
	r io.Reader
}

func replay(conn net.Conn, first []byte) net.Conn {
	return replayed{Conn: conn, r: io.MultiReader(bytes.NewReader(first), conn)}
}

func (c replayed) Read(b []byte) (int, error) { return c.r.Read(b) }
