package node

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// reloadEvery is how often the certificates' files are looked at.
const reloadEvery = 500 * time.Millisecond

// security is what a node with certificates has more. Its methods take nil for a node with none.
type security struct {
	certs *auth.Certs
	gate  *auth.Gate
}

// secure reads the node's certificates, if it is to have any.
func (n *Node) secure() error {
	if n.config.Certs == "" {
		return nil
	}
	host, _, _ := net.SplitHostPort(n.Addr()) // it was checked along with the rest of the config
	certs, err := auth.LoadCerts(n.config.Certs, host)
	if err != nil {
		return err
	}
	var enrolling atomic.Bool
	n.security = &security{certs: certs, gate: auth.NewGate(certs, func(token kv.Token) {
		if enrolling.CompareAndSwap(false, true) { // one that is missed is enrolled when it is next shown
			n.session.Go(kv.Request{Op: kv.OpCreateToken, Value: kv.JSON(token)}, func(kv.Reply) { enrolling.Store(false) })
		}
	})}
	return nil
}

// dial is the rpc.Dialer of other nodes.
func (s *security) dial(ctx context.Context, addr string) (net.Conn, error) {
	if s == nil {
		return rpc.DialTCP(ctx, addr)
	}
	return rpc.Secure(rpc.DialTCP, s.certs.PeerTLS(), "")(ctx, addr)
}

func (s *security) adopt(catalog *kv.Catalog) {
	if s != nil {
		s.gate.Adopt(catalog)
	}
}

// resume gives the gate the stored catalog, if there is one, and then those of the other nodes that answer.
// It comes before the ports are served, or a token that was revoked while this node was down would work again for a moment.
func (s *security) resume(ctx context.Context, stored *kv.Catalog, self string) {
	if s == nil || stored == nil {
		return
	}
	s.adopt(stored)
	var asked sync.WaitGroup
	for _, node := range stored.Nodes {
		if node.Token == self || node.Standing == kv.Removed {
			continue
		}
		asked.Go(func() {
			if theirs, err := ask[kv.Catalog](ctx, s.dial, node.Addr, kv.OpTopology, nil); err == nil && theirs.Cluster == stored.Cluster {
				s.adopt(&theirs)
			}
		})
	}
	asked.Wait()
}

// guard puts TLS on the node's ports, and returns what to serve HTTP on, and the gate of the gateway.
func (s *security) guard(port *rpc.Port, httpListener net.Listener) (net.Listener, *auth.Gate) {
	if s == nil {
		return httpListener, nil
	}
	// Only here are callers asked for a certificate, since a browser would pass the question on.
	port.TLS = s.certs.ServerTLS("h2")
	port.TLS.ClientAuth = tls.RequestClientCert
	return tls.NewListener(httpListener, s.certs.ServerTLS("http/1.1")), s.gate
}

// admit returns the pass of whoever opens a stream, or nil for one that needs none,
// and a context that ends when the stream must.
func (s *security) admit(raw net.Conn, hello rpc.Hello) (*auth.Pass, context.Context, error) {
	if s == nil || rpc.InProcess(raw) {
		return nil, context.Background(), nil
	}
	shown, encrypted := rpc.Encrypted(raw)
	switch {
	case !encrypted:
		return nil, nil, kv.Errorf(kv.Unauthenticated, "it takes only TLS: give a client --ca and --token-file, or a node --certs")
	case hello.Channel != rpc.ClientChannel || len(shown) > 0 && hello.Token == "":
		trusted, err := s.certs.CheckNode(shown)
		return nil, trusted, err
	}
	pass, err := s.gate.Admit(hello.Token)
	if err != nil {
		return nil, nil, err
	}
	return pass, pass.Valid(), nil
}

// watch exports the certificates' expiries, and takes up new ones until ctx ends.
func (s *security) watch(ctx context.Context, registry *prometheus.Registry, logger *slog.Logger) {
	if s == nil {
		return
	}
	expiry := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "rangekv_certificate_expiry_timestamp_seconds", Help: "When the node's certificate runs out, and the first of the CAs that it trusts.",
	}, []string{"certificate"})
	registry.MustRegister(expiry)
	for failures := 0; ; {
		node, ca := s.certs.Expiry()
		expiry.WithLabelValues("node").Set(float64(node.Unix()))
		expiry.WithLabelValues("ca").Set(float64(ca.Unix()))
		select {
		case <-ctx.Done():
			return
		case <-time.After(reloadEvery):
		}
		changed, err := s.certs.Reload()
		if changed {
			s.gate.Review()
			logger.Info("took up new certificates")
		}
		// At the first failure, the files may be halfway through being replaced.
		if failures++; err == nil {
			failures = 0
		} else if failures == 2 {
			logger.Warn("keeping the certificates in use, since the new ones are faulty", "error", err)
		}
	}
}
