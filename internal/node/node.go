package node

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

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
	// loop is nil until the node is in a cluster. Entering guards its start.
	loop     atomic.Pointer[loop]
	entering sync.Mutex

	port *rpc.Port
	// session serves the gateway, and carries the calls that relayed has room for.
	session *session.Session
	relayed *semaphore.Weighted
	grpc    *grpc.Server
	http    *http.Server

	failed  chan error
	broken  atomic.Bool
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	stop    func() error
}

// Start runs a node. One that has no cluster yet waits to be initialised or to join.
func Start(config Config) (*Node, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	n := &Node{config: config, failed: make(chan error, 1), relayed: semaphore.NewWeighted(inboxBytes)}
	listener, httpListener, err := n.open()
	if err != nil {
		return nil, err
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.stop = sync.OnceValue(n.shutDown)
	identity, catalog := host.Identify(n.store, cryptorand.Text())
	n.self.Token = identity.Token
	n.metrics, n.peers, n.joiner = newMetrics(n), newPeers(n.self, config.Logger), &joiner{node: n}
	n.peers.catalog.Store(catalog)
	for _, addr := range config.Join {
		n.joiner.addContact(addr)
	}
	n.serve(listener, httpListener)
	if catalog == nil {
		config.Logger.Info("waiting to join a cluster, or for 'rangekv init'", "addr", n.Addr(), "http", n.HTTPAddr())
		n.workers.Go(func() { n.joiner.run(n.ctx) })
		return n, nil
	}
	if err := n.joiner.checkCluster(n.ctx, catalog); err != nil {
		return nil, errors.Join(err, n.Stop())
	}
	n.startHost()
	return n, nil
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
	n.store, err = rangestore.Open(c.Dir, rangestore.Options{CacheBytes: cacheBytes(c.Memory), Logger: c.Logger, Fatal: n.fail})
	if err != nil {
		return nil, nil, err
	}
	if listener, err = net.ListenTCP("tcp", addr); err != nil {
		return nil, nil, errors.Join(err, n.store.Close())
	}
	n.self = kv.Node{Locality: c.Locality, Weight: c.Weight}
	if n.self.Addr, err = c.advertised(listener.Addr().(*net.TCPAddr)); err == nil {
		httpListener, err = net.ListenTCP("tcp", httpAddr)
	}
	if err != nil {
		return nil, nil, errors.Join(err, listener.Close(), n.store.Close())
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
		return rpc.DialTCP(ctx, addr)
	}})
	config := gateway.Config{Session: n.session, Ready: n.Ready, Metrics: n.metrics.handler(), Hosts: []string{n.Addr(), n.config.HTTP}}
	n.grpc, n.http = gateway.NewGRPC(config), gateway.NewHTTP(config)
	n.port = rpc.Share(listener, n.serveStream)
	n.port.Start()
	// Both end only when they are stopped, or with a listener that is closed only then.
	n.workers.Go(func() { _ = n.grpc.Serve(n.port.Others()) })
	n.workers.Go(func() { _ = n.http.Serve(httpListener) })
}

// catalog returns the node's catalog, or nil if it has no cluster.
func (n *Node) catalog() *kv.Catalog { return n.peers.catalog.Load() }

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
	}, n.peers, n.metrics)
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
		return errUninitialised
	}
	reason, err := inspect(l, (*host.Host).Readiness)
	return errors.Join(reason, err)
}

// Failed delivers the error after which the node cannot go on. The process
// should then exit, since parts of the node are stuck for good.
func (n *Node) Failed() <-chan error { return n.failed }

// fail never returns, since the store's callers would take that for success.
func (n *Node) fail(err error) {
	if !n.broken.Swap(true) {
		n.failed <- err
	}
	select {}
}

// Stop hands the node's leaderships over, finishes the requests in progress,
// and closes it.
func (n *Node) Stop() error { return n.stop() }

func (n *Node) shutDown() error {
	if n.broken.Load() {
		return fmt.Errorf("the node in %s failed, and cannot be closed in order", n.config.Dir)
	}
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
