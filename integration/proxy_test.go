package integration

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

const (
	unthrottled = 1 << 40
	// packetBytes is how much one connection sends before another has its turn.
	packetBytes = 32 << 10
	// helloOffset skips the magic and the length that open a stream.
	helloOffset = 8
)

// proxy is a link to one address. Its connections share its bandwidth toward
// that address, as they would a wire.
type proxy struct {
	addr           string
	bytesPerSecond int64
	// ended counts the connections that were made and are now closed.
	ended atomic.Int64

	mu        sync.Mutex
	busyUntil time.Time
	// cuts are by the node that dialled. Clients are node 0.
	cuts map[kv.NodeID]cut
}

// cut is what a link does with the bytes sent toward its address.
type cut int

const (
	intact cut = iota
	// silent holds them until the link is mended, as TCP does when packets are dropped.
	silent
	// resetting hangs up.
	resetting
)

func startProxy(t *testing.T, target string, bytesPerSecond int64) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{addr: listener.Addr().String(), bytesPerSecond: bytesPerSecond, cuts: map[kv.NodeID]cut{}}
	var workers sync.WaitGroup
	workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() { p.carry(t.Context(), conn, target) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		workers.Wait()
	})
	return p
}

func (p *proxy) carry(ctx context.Context, from net.Conn, target string) {
	defer from.Close()
	to, err := rpc.DialTCP(ctx, target)
	if err != nil {
		return
	}
	defer p.ended.Add(1)
	hangUp := func() { _, _ = from.Close(), to.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	var replies sync.WaitGroup
	replies.Go(func() {
		_, _ = io.Copy(from, to)
		hangUp()
	})
	p.forward(ctx, from, to)
	hangUp()
	replies.Wait()
}

func (p *proxy) forward(ctx context.Context, from, to net.Conn) {
	var dialler kv.NodeID
	for packet, first := make([]byte, packetBytes), true; ; first = false {
		n, err := from.Read(packet)
		if err != nil {
			return
		}
		if first {
			// A greeting is one small write. Anything else counts as a client's.
			hello, _ := kv.ParseJSON[rpc.Hello](packet[min(helloOffset, n):n])
			dialler = hello.From
		}
		for p.cutOf(dialler) == silent && ctx.Err() == nil {
			time.Sleep(pollEvery)
		}
		if p.cutOf(dialler) == resetting {
			return
		}
		time.Sleep(p.reserve(n))
		if _, err := to.Write(packet[:n]); err != nil {
			return
		}
	}
}

// setCut acts on one direction, since a node sends only on streams that it dialled.
func (p *proxy) setCut(dialler kv.NodeID, c cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts[dialler] = c
}

func (p *proxy) cutOf(dialler kv.NodeID) cut {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cuts[dialler]
}

// reserve queues bytes for the wire, and returns how long they take to cross.
func (p *proxy) reserve(bytes int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	wait := max(p.busyUntil.Sub(now), 0) + time.Duration(int64(bytes)*int64(time.Second)/p.bytesPerSecond)
	p.busyUntil = now.Add(wait)
	return wait
}
