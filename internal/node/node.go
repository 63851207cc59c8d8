package node

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/rangekv/rangekv/internal/console"
	"github.com/rangekv/rangekv/internal/gateway"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/rpc"
)

const (
	// handOverWithin and drainWithin bound the two parts of stopping.
	handOverWithin = 5 * time.Second
	drainWithin    = 2 * time.Second
	handOverPoll   = 5 * time.Millisecond
)

// Node is a running node.
type Node struct {
	config   Config
	self     kv.Node
	httpAddr string
	store    *rangestore.Store
	metrics  *metrics
	peers    *peers
	joiner   *joiner
	security *security
	// loop is nil until the node is in a cluster. Entering guards its start.
	loop     atomic.Pointer[loop]
	entering sync.Mutex

	endWatches context.CancelFunc

	port    *rpc.Port
	replies rpc.Pool
	// session serves the gateway, and carries the calls that relayed has room for.
	session *session.Session
	relayed *semaphore.Weighted
	grpc    *grpc.Server
	http    *http.Server

	failed chan error
	// broken ends, with the cause, when the store fails.
	broken    context.Context
	breakDown context.CancelCauseFunc
	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	stop      func() error
}

// Start runs a node. One that has no cluster yet waits to be initialised or to join.
func Start(config Config) (*Node, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	n := &Node{config: config, failed: make(chan error, 1), relayed: semaphore.NewWeighted(max(int64(queueBytes(config.Memory)), rpc.MaxMessageBytes))}
	n.replies.Bytes = int64(queueBytes(config.Memory))
	n.broken, n.breakDown = context.WithCancelCause(context.Background())
	n.stop = sync.OnceValue(func() error { return n.unlessBroken(n.shutDown) })
	if err := n.unlessBroken(n.start); err != nil {
		return nil, err
	}
	return n, nil
}

// unlessBroken waits for work, unless the store fails, which leaves it stuck.
func (n *Node) unlessBroken(work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-n.broken.Done():
		return context.Cause(n.broken)
	}
}

func (n *Node) start() error {
	config := &n.config
	listener, httpListener, err := n.open()
	if err != nil {
		return err
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	identity, catalog := host.Identify(n.store, cryptorand.Text())
	n.self.Token = identity.Token
	n.metrics, n.peers, n.joiner = newMetrics(n), newPeers(n.self, config.Logger, n.expeller()), &joiner{node: n}
	n.peers.security = n.security
	n.peers.catalog.Store(catalog)
	n.security.resume(n.ctx, catalog, n.self.Token)
	for _, addr := range config.Join {
		n.joiner.addContact(addr)
	}
	n.serve(listener, httpListener)
	if catalog == nil {
		n.workers.Go(func() { n.joiner.run(n.ctx) })
		return nil
	}
	if self, _ := catalog.NodeWithToken(identity.Token); self.Standing == kv.Removed {
		return errors.Join(ErrDecommissioned, n.Stop())
	}
	if err := n.joiner.checkCluster(n.ctx, catalog); err != nil {
		return errors.Join(err, n.Stop())
	}
	n.startHost()
	return nil
}

// open takes the directory and the ports, or none of them.
func (n *Node) open() (listener, httpListener *net.TCPListener, err error) {
	c := &n.config
	addr, err := c.resolve(c.Listen)
	if err != nil {
		return nil, nil, err
	}
	httpAddr, err := c.resolve(c.HTTP)
	if err != nil {
		return nil, nil, err
	}
	listener, listenErr := net.ListenTCP("tcp", addr)
	httpListener, httpErr := net.ListenTCP("tcp", httpAddr)
	n.self = kv.Node{Locality: c.Locality, Weight: c.Weight, Speaks: kv.Spoken}
	if err = cmp.Or(listenErr, httpErr); err == nil {
		n.self.Addr, err = c.advertised(listener.Addr().(*net.TCPAddr))
	}
	if err == nil {
		err = n.secure()
	}
	// A taken port makes no new directory. But a directory's own fault is the
	// one to report: if it is in use, that is why the ports are.
	if _, missing := os.Stat(c.Dir); err == nil || missing == nil {
		var openErr error
		n.store, openErr = rangestore.Open(c.Dir, rangestore.Options{CacheBytes: cacheBytes(c.Memory), Logger: c.Logger, Fatal: n.fail})
		if openErr == nil && err != nil {
			openErr = errors.Join(err, n.store.Close())
		}
		err = openErr
	}
	if err != nil {
		for _, l := range []*net.TCPListener{listener, httpListener} {
			if l != nil {
				_ = l.Close() // it has accepted nothing
			}
		}
		return nil, nil, err
	}
	n.httpAddr = httpListener.Addr().String()
	return listener, httpListener, nil
}

func (n *Node) serve(listener, httpListener net.Listener) {
	// The address was checked along with the rest of the config.
	n.session, _ = session.New([]string{n.Addr()}, session.Options{Dial: func(ctx context.Context, addr string) (net.Conn, error) {
		if addr == n.Addr() {
			return n.port.Dial()
		}
		return n.security.dial(ctx, addr)
	}})
	config := gateway.Config{Session: n.session, Ready: n.Ready, Metrics: n.metrics.handler(), Hosts: []string{n.Addr(), n.config.HTTP}}
	config.Console = console.New(console.Config{Session: n.session, Addr: n.Addr(), Catalog: n.catalog})
	config.Draining, n.endWatches = context.WithCancel(context.Background())
	n.port = rpc.Share(listener, n.serveStream)
	httpListener, config.Gate = n.security.guard(n.port, httpListener)
	n.grpc, n.http = gateway.NewGRPC(config), gateway.NewHTTP(config)
	n.http.ErrorLog = log.New(&httpLog{logger: n.config.Logger}, "", 0)
	n.port.Start()
	n.workers.Go(func() { n.security.watch(n.ctx, n.metrics.registry, n.config.Logger) })
	// Both end only when they are stopped, or with a listener that is closed only then.
	n.workers.Go(func() { _ = n.grpc.Serve(n.port.Others()) })
	n.workers.Go(func() { _ = n.http.Serve(httpListener) })
}

// catalog returns the node's catalog, or nil if it has no cluster.
func (n *Node) catalog() *kv.Catalog { return n.peers.catalog.Load() }

var errStarting = kv.Errorf(kv.Unavailable, "the node is starting")

// notServing says why a node has no host yet.
func (n *Node) notServing() error {
	if n.catalog() != nil {
		return errStarting
	}
	return errUninitialised
}

// enter makes the node a member of a cluster, unless it is one.
func (n *Node) enter(catalog *kv.Catalog) error {
	n.entering.Lock()
	defer n.entering.Unlock()
	if current := n.catalog(); current != nil {
		if current.Cluster == catalog.Cluster {
			return nil
		}
		return kv.Errorf(kv.Unavailable, "the node has just joined cluster %s", current.Cluster)
	}
	if err := n.self.Speaks.Check(catalog.Protocol); err != nil {
		return err
	}
	if err := host.Join(n.store, n.self.Token, catalog); err != nil {
		return err
	}
	n.startHost()
	return nil
}

func (n *Node) startHost() {
	l := startLoop(host.Config{
		Store: n.store, Self: n.self, QueueBytes: queueBytes(n.config.Memory),
		Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), Logger: n.config.Logger,
	}, n)
	n.loop.Store(l)
	n.config.Logger.Info("serving", "cluster", n.catalog().Cluster, "node", l.host.Self.ID, "addr", n.Addr(), "http", n.HTTPAddr())
}

// Addr returns where clients and other nodes reach the node.
func (n *Node) Addr() string { return n.self.Addr }

// HTTPAddr returns where it serves HTTP.
func (n *Node) HTTPAddr() string { return n.httpAddr }

// Ready returns why the node cannot serve or has yet to catch up, or nil.
func (n *Node) Ready() error {
	l := n.loop.Load()
	if l == nil {
		return n.notServing()
	}
	reason, err := inspect(l, (*host.Host).Readiness)
	return errors.Join(reason, err)
}

// ErrDecommissioned means that the node has been removed from its cluster.
var ErrDecommissioned = errors.New("the node has been decommissioned: to rejoin, start it with an empty --dir")

// Failed delivers the error after which the node cannot go on. Unless that is
// ErrDecommissioned the process should exit, since parts of the node are stuck for good.
func (n *Node) Failed() <-chan error { return n.failed }

// fail never returns, since the store's callers would take that for success.
func (n *Node) fail(err error) {
	n.breakDown(err)
	n.report(err)
	select {}
}

func (n *Node) report(err error) {
	select {
	case n.failed <- err:
	default: // there is a reason to stop already
	}
}

// Stop hands the node's leaderships over, finishes the requests in progress,
// and closes it.
func (n *Node) Stop() error { return n.stop() }

func (n *Node) shutDown() error {
	n.cancel()
	n.handOver()
	n.drainGateway()
	n.session.Close()
	n.port.Close()
	n.workers.Wait()
	if l := n.loop.Load(); l != nil {
		l.close()
	}
	n.peers.close()
	n.store.Checkpoint()
	return n.store.Close()
}

func (n *Node) handOver() {
	l := n.loop.Load()
	if l == nil {
		return
	}
	for deadline := time.Now().Add(handOverWithin); time.Now().Before(deadline); time.Sleep(handOverPoll) {
		if done, _ := inspect(l, (*host.Host).HandOverAll); done {
			return
		}
	}
	n.config.Logger.Warn("stopping with leaderships that no other node could take")
}

func (n *Node) drainGateway() {
	n.endWatches()
	ctx, cancel := context.WithTimeout(context.Background(), drainWithin)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		n.session.Close()
		n.grpc.Stop()
		_ = n.http.Close() // its listener is closed already
	})()
	var servers sync.WaitGroup
	servers.Go(n.grpc.GracefulStop)
	servers.Go(func() { _ = n.http.Shutdown(ctx) }) // what is left at the deadline is closed above
	servers.Wait()
}
