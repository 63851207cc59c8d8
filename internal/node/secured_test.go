package node_test

import (
	"context"
	"crypto/tls"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// authority is a CA, with the directory that it is in and its first admin's token.
type authority struct {
	*auth.Authority
	t         *testing.T
	dir, root string
}

func newAuthority(t *testing.T) authority {
	t.Helper()
	a := authority{t: t, dir: t.TempDir()}
	var err error
	a.Authority, err = auth.CreateAuthority(a.dir, time.Now().Add(-48*time.Hour))
	must(t, err)
	a.root = a.signedAdmin("admin")
	return a
}

func (a authority) signedAdmin(name string) string {
	a.t.Helper()
	path, err := a.IssueAdmin(name)
	must(a.t, err)
	secret, err := auth.ReadToken(path)
	must(a.t, err)
	return secret
}

func (a authority) certify(dir string, life time.Duration) string {
	a.t.Helper()
	_, err := a.IssueNode(dir, nil, time.Now(), life)
	must(a.t, err)
	return dir
}

func (a authority) clientTLS() *tls.Config {
	a.t.Helper()
	config, err := auth.ClientTLS(filepath.Join(a.dir, auth.CAFile))
	must(a.t, err)
	return config
}

func (a authority) nodeTLS() *tls.Config {
	a.t.Helper()
	certs, err := auth.LoadCerts(a.certify(a.t.TempDir(), time.Hour), "localhost")
	must(a.t, err)
	return certs.PeerTLS()
}

// secured is a cluster with certificates, whose rebalancer leaves it alone.
type secured struct {
	authority
	ctx     context.Context
	nodes   []*node.Node
	configs []node.Config
	addrs   []string
	admin   admin.Admin
}

func startSecured(t *testing.T, nodes int) *secured {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := &secured{authority: newAuthority(t), ctx: ctx}
	for range nodes {
		config := newConfig(t)
		config.Certs, config.Join, config.Memory = s.certify(t.TempDir(), time.Hour), s.addrs, 128<<20
		n := start(t, config)
		s.nodes, s.configs, s.addrs = append(s.nodes, n), append(s.configs, config), append(s.addrs, n.Addr())
	}
	s.admin = admin.Admin{Session: s.session(s.root)}
	_, err := s.admin.Found(ctx, s.addrs[nodes-1:], kv.InitSpec{Replicas: nodes})
	must(t, err)
	must(t, s.admin.Configure(ctx, "rebalance.paused", "true"))
	return s
}

// token makes one, and returns its secret.
func (s *secured) token(name string, grant kv.Grant) string {
	s.t.Helper()
	secret := auth.NewSecret()
	_, err := s.admin.CreateToken(s.ctx, name, grant, secret)
	must(s.t, err)
	return secret
}

func (s *secured) revoke(name string) {
	s.t.Helper()
	_, err := s.admin.RevokeToken(s.ctx, name)
	must(s.t, err)
}

func (s *secured) sessionWith(options session.Options) *session.Session {
	s.t.Helper()
	opened, err := session.New(s.addrs, options)
	must(s.t, err)
	s.t.Cleanup(opened.Close)
	return opened
}

func (s *secured) session(token string) *session.Session {
	return s.sessionWith(session.Options{TLS: s.clientTLS(), Token: token})
}

func (s *secured) client(token string) *client.Client {
	s.t.Helper()
	c, err := client.Dial(s.ctx, s.addrs, client.CA(filepath.Join(s.dir, auth.CAFile)), client.Token(token))
	must(s.t, err)
	s.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s *secured) grpc(config *tls.Config) *grpc.ClientConn {
	s.t.Helper()
	conn, err := grpc.NewClient(s.addrs[0], grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithNoProxy())
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func bearing(ctx context.Context, token string) context.Context {
	if token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

// request takes a method and a path, as in "GET /help".
func (s *secured) request(line, body, token string) *http.Request {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.ctx, method, "https://"+s.nodes[0].HTTPAddr()+path, strings.NewReader(body))
	if must(s.t, err); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request
}

func (s *secured) web() *http.Transport {
	transport := &http.Transport{TLSClientConfig: s.clientTLS()}
	s.t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func (s *secured) await(what string, holds func() bool) {
	s.t.Helper()
	for !holds() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-s.ctx.Done():
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func wantCode(t *testing.T, what string, err error, code kv.Code, mention string) {
	t.Helper()
	if kv.CodeOf(err) != code || err != nil && !strings.Contains(err.Error(), mention) {
		t.Errorf("%s gave %v (%v), want %v and %q", what, err, kv.CodeOf(err), code, mention)
	}
}
