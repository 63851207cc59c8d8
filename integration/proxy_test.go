package integration

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/rpc"
)

const (
	unthrottled = 1 << 40
	// packetBytes is how much one connection sends before another has its turn.
	packetBytes = 32 << 10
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
}

func startProxy(t *testing.T, target string, bytesPerSecond int64) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{addr: listener.Addr().String(), bytesPerSecond: bytesPerSecond}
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
	for packet := make([]byte, packetBytes); err == nil; {
		var n int
		if n, err = from.Read(packet); err == nil {
			time.Sleep(p.reserve(n))
			_, err = to.Write(packet[:n])
		}
	}
	hangUp()
	replies.Wait()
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
