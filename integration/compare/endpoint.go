package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"unsafe"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/rpc"
)

// protocol is an interface that both systems offer.
type protocol int

const (
	// clientProtocol is each system's own Go client.
	clientProtocol protocol = iota
	grpcProtocol
	httpProtocol
)

// endpoint is how a client, in any process, reaches a system.
type endpoint struct {
	System           string
	Addrs, HTTPAddrs []string
	// AllAddrs has every node, for a client that must outlive one.
	AllAddrs []string
	// Direct maps the address of each proxy to that of the node behind it.
	Direct map[string]string
}

// open returns a new client. Only etcd's heeds connections.
func (e endpoint) open(ctx context.Context, p protocol, connections, callers int) (store bench.Store, disconnect func(), err error) {
	switch p {
	case grpcProtocol:
		return e.openGRPC(connections)
	case httpProtocol:
		return e.openHTTP(ctx, callers)
	default:
		return e.openClient(ctx, connections)
	}
}

func (e endpoint) openClient(ctx context.Context, connections int) (store bench.Store, disconnect func(), err error) {
	if e.System == etcdName {
		s, err := openEtcd(e.Addrs, connections)
		if err != nil {
			return nil, nil, err
		}
		return s, s.close, nil
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	// The client learns the addresses that nodes advertise, which may be proxies'.
	c, err := client.Dial(ctx, e.Addrs, func(o *session.Options) {
		o.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
			return rpc.DialTCP(ctx, cmp.Or(e.Direct[addr], addr))
		}
	})
	return bench.Rangekv{Client: c}, func() { _ = c.Close() }, err
}

// rotation is a set of connections that are taken in turn.
type rotation[T io.Closer] struct {
	members []T
	turn    atomic.Uint32
}

func newRotation[T io.Closer](count int, dial func(i int) (T, error)) (*rotation[T], error) {
	r := &rotation[T]{}
	for i := range count {
		member, err := dial(i)
		if err != nil {
			r.close()
			return nil, err
		}
		r.members = append(r.members, member)
	}
	return r, nil
}

func (r *rotation[T]) next() T { return r.members[r.turn.Add(1)%uint32(len(r.members))] }

func (r *rotation[T]) close() {
	for _, member := range r.members {
		_ = member.Close() // the turn is over, whatever this says
	}
}

// scanless completes a bench.Store that is measured on gets and puts alone.
type scanless struct{}

func (scanless) Scan(context.Context, string, string, int) (rows, valueBytes int, err error) {
	return 0, 0, errors.ErrUnsupported
}

// asString and asBytes spare a client the copy that its API would ask for.
// Neither the argument nor the result may be modified.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
