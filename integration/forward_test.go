package integration

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/rpc"
)

// reaching lets a client dial only the addresses in routes, each of which
// leads to the address that it maps to.
func reaching(routes map[string]string) client.DialOption {
	return func(options *session.Options) {
		options.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
			if target, ok := routes[addr]; ok {
				return rpc.DialTCP(ctx, target)
			}
			return nil, fmt.Errorf("no route to %s", addr)
		}
	}
}

// dialBehindProxy returns a client that reaches one node, and no advertised address.
func (f *fixture) dialBehindProxy(target string) *client.Client {
	f.t.Helper()
	addr := startProxy(f.t, target, unthrottled).addr
	return f.dial([]string{addr}, reaching(map[string]string{addr: addr}))
}

// exercise writes and reads keys on both sides of the boundary "m".
func (f *fixture) exercise(c *client.Client, round int64) {
	f.t.Helper()
	must(f.t, wantCount(f.ctx, c, "a", round))
	must(f.t, wantCount(f.ctx, c, "z", round))
	var got string
	for item, err := range c.Scan(f.ctx, client.Span{}, client.Reverse()) {
		must(f.t, err)
		got += item.Key + string(item.Value)
	}
	if want := fmt.Sprintf("z%da%[1]d", round); got != want {
		f.t.Errorf("the scan gave %q, want %q", got, want)
	}
}

func TestAClientThatReachesOneNodeStillWorks(t *testing.T) {
	t.Parallel()
	f := startCluster(t, "rebalance.paused=true")
	f.split("m")
	f.lead("a", f.Nodes[0])
	f.lead("z", f.Nodes[1])
	var c *client.Client
	for i, node := range f.Nodes {
		c = f.dialBehindProxy(node.Addr)
		f.exercise(c, int64(i+1))
		if f.metric("rangekv_forwarded_total", node) == 0 {
			t.Errorf("node %d forwarded nothing", i)
		}
	}
	f.Nodes[0].Kill()
	f.exercise(c, 4)
}

func TestAFourthNodeJoinsAndForwards(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	f.split("m")
	added := f.addNode()
	if id := f.idOf(added); id != 4 {
		t.Errorf("it joined as node %d", id)
	}
	f.exercise(f.dial([]string{added.Addr}), 1)
	f.exercise(f.dialBehindProxy(added.Addr), 2)

	const path = "/v1/kv/default/page"
	request, err := http.NewRequestWithContext(f.ctx, http.MethodPut, "http://"+added.HTTPAddr+path, strings.NewReader("by HTTP"))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	f.wantValue(f.client, "page", "by HTTP")
	if body, err := added.Fetch(f.ctx, path); err != nil || string(body) != "by HTTP" {
		t.Errorf("GET gave %q, %v", body, err)
	}
	f.check()
}
