package node

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

const (
	firstRedial = 20 * time.Millisecond
	lastRedial  = time.Second
	// redialSilent is how long a peer may be silent before its links are made
	// afresh. After a long partition, TCP's own retries are minutes apart.
	redialSilent = 3 * time.Second
)

// peers keeps three streams open to each other node. A message for a stream
// that is down or full is dropped, which every protocol above allows for.
type peers struct {
	self   kv.Node
	logger *slog.Logger
	ctx    context.Context
	stop   context.CancelFunc
	links  sync.WaitGroup
	// security is nil unless the node has certificates.
	security *security
	// expelled is called on learning that this node can no longer be part of its cluster.
	expelled func(why error)

	// byID is replaced and never modified, so that the loop reads it with no lock.
	byID    atomic.Pointer[map[kv.NodeID]*peer]
	catalog atomic.Pointer[kv.Catalog]
	// moved has, by token, the addresses that nodes have given for themselves.
	// They are newer than the catalog's.
	moved sync.Map
}

type peer struct {
	id       kv.NodeID
	channels [rpc.BulkChannel + 1]link
	// beats counts the frames that have come on its heartbeat channel.
	beats atomic.Uint64
	// ctx ends when the node stops, or the peer is removed.
	ctx  context.Context
	stop context.CancelFunc
}

type link struct {
	// outbox is nil while the link is down.
	outbox atomic.Pointer[rpc.Outbox]
	redial chan struct{}
}

func newPeers(self kv.Node, logger *slog.Logger, expelled func(error)) *peers {
	ps := &peers{self: self, logger: logger, expelled: expelled}
	ps.ctx, ps.stop = context.WithCancel(context.Background())
	ps.byID.Store(&map[kv.NodeID]*peer{})
	return ps
}

func (ps *peers) close() {
	ps.stop()
	ps.links.Wait()
}

func (ps *peers) Send(to kv.NodeID, channel rpc.Channel, encode func([]byte) []byte, tails ...[]byte) {
	if p := (*ps.byID.Load())[to]; p != nil {
		if outbox := p.channels[channel].outbox.Load(); outbox != nil && !outbox.Full() {
			outbox.Send(encode, tails...)
		}
	}
}

func (ps *peers) Adopted(catalog *kv.Catalog) {
	ps.catalog.Store(catalog)
	ps.security.adopt(catalog)
	self, _ := catalog.NodeWithToken(ps.self.Token)
	old, next := *ps.byID.Load(), map[kv.NodeID]*peer{}
	for _, node := range catalog.Nodes {
		switch p, removed := old[node.ID], node.Standing == kv.Removed; {
		case removed && node.ID == self.ID:
			ps.expelled(ErrDecommissioned)
		case removed && p != nil:
			// Its links stay a moment, for the catalog that tells it so.
			time.AfterFunc(lastRedial, p.stop)
		case p != nil:
			next[node.ID] = p
		case !removed && node.ID != self.ID:
			next[node.ID] = ps.connect(rpc.Hello{Cluster: catalog.Cluster, From: self.ID, To: node.ID, Addr: ps.self.Addr})
		}
	}
	ps.byID.Store(&next)
}

func (ps *peers) connect(hello rpc.Hello) *peer {
	p := &peer{id: hello.To}
	p.ctx, p.stop = context.WithCancel(ps.ctx)
	for _, channel := range []rpc.Channel{rpc.BeatChannel, rpc.DataChannel, rpc.BulkChannel} {
		hello := hello
		hello.Channel, p.channels[channel].redial = channel, make(chan struct{}, 1)
		ps.links.Go(func() { ps.maintain(p, hello) })
	}
	return p
}

// met notes that a node has shown itself at an address, and dials it at once if need be.
func (ps *peers) met(token, addr string) {
	catalog := ps.catalog.Load()
	node, ok := catalog.NodeWithToken(token)
	if !ok {
		return
	}
	ps.moved.Store(token, addr)
	if p := (*ps.byID.Load())[node.ID]; p != nil {
		for i := range p.channels {
			select {
			case p.channels[i].redial <- struct{}{}:
			default:
			}
		}
	}
}

// addrs returns the addresses at which a node might be, likeliest first.
func (ps *peers) addrs(id kv.NodeID) []string {
	node, _ := ps.catalog.Load().Node(id)
	if moved, ok := ps.moved.Load(node.Token); ok {
		return slices.Compact([]string{moved.(string), node.Addr})
	}
	return []string{node.Addr}
}

// maintain keeps one link up for as long as the node runs.
func (ps *peers) maintain(p *peer, hello rpc.Hello) {
	l := &p.channels[hello.Channel]
	refusal, denied := "", false
	for wait := firstRedial; p.ctx.Err() == nil; wait = min(2*wait, lastRedial) {
		for _, addr := range ps.addrs(p.id) {
			conn, err := rpc.Open(p.ctx, ps.security.dial, addr, hello)
			if err == nil {
				ps.carry(p, l, conn)
				wait, refusal, denied = firstRedial, "", false
				break
			}
			switch refused, ok := errors.AsType[*rpc.RefusedError](err); {
			case kv.CodeOf(err) == kv.Unauthenticated && hello.Channel == rpc.BeatChannel && !denied:
				denied = true
				ps.logger.Warn("this node and a peer do not trust each other", "peer", p.id, "error", err)
			case !ok, refused.Reason == errStarting.Error():
			case refused.Reason == ErrDecommissioned.Error():
				ps.expelled(ErrDecommissioned)
			case refused.Replaced():
				ps.expelled(errReplaced)
			case refused.Outdated():
				ps.expelled(refused)
			case hello.Channel == rpc.BeatChannel && wait == lastRedial && refused.Reason != refusal:
				// A node that has yet to join refuses too, but not for this long.
				refusal = refused.Reason
				ps.logger.Warn("another node is at a peer's address", "peer", p.id, "error", err)
			}
		}
		select {
		case <-time.After(wait):
		case <-l.redial:
		case <-p.ctx.Done():
		}
	}
}

// carry sends on a connection until it breaks or the peer falls silent.
func (ps *peers) carry(p *peer, l *link, conn *rpc.Conn) {
	defer context.AfterFunc(p.ctx, func() { _ = conn.Close() })()
	outbox := rpc.NewOutbox(rpc.InOrder)
	l.outbox.Store(outbox)
	var writer sync.WaitGroup
	writer.Go(func() {
		_ = outbox.Drain(conn.Conn) // closing ends the read below
		_ = conn.Close()
	})
	// Nothing comes this way, so a read ends only with the connection or the deadline.
	for heard := p.beats.Load(); ; {
		_ = conn.SetReadDeadline(time.Now().Add(redialSilent))
		_, err := conn.Read(make([]byte, 1))
		before := heard
		if heard = p.beats.Load(); !errors.Is(err, os.ErrDeadlineExceeded) || heard == before {
			break
		}
	}
	l.outbox.Store(nil)
	outbox.Close()
	_ = conn.Close()
	writer.Wait()
}

// servePeer passes a peer's messages to the loop until the stream ends.
func (l *loop) servePeer(conn *rpc.Conn, hello rpc.Hello) {
	if node, ok := l.catalog.Load().Node(hello.From); ok {
		l.met(node.Token, hello.Addr)
	}
	for {
		received, err := conn.Receive()
		if err != nil {
			return
		}
		messages, bytes := slices.Clone(received), 0
		event := func() {
			for _, message := range messages {
				l.host.Receive(hello.From, hello.Channel, message)
			}
		}
		if hello.Channel == rpc.BeatChannel {
			if p := (*l.byID.Load())[hello.From]; p != nil {
				p.beats.Add(1)
			}
			l.events.put(event) // heartbeats wait for nothing
			continue
		}
		for _, message := range messages {
			bytes += len(message)
		}
		l.deliver(bytes, event)
	}
}
