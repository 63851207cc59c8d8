package devcluster_test

import (
	"fmt"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

func TestClusterKeepsItsDataOverARestartOnOtherPorts(t *testing.T) {
	for _, nodes := range []int{1, 3, 4} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			config := devcluster.Config{Dir: t.TempDir(), Nodes: nodes}
			for want := int64(1); want <= 2; want++ {
				cluster, err := devcluster.Start(t.Context(), config)
				if err != nil {
					t.Fatal(err)
				}
				c, err := client.Dial(t.Context(), cluster.Addrs()[nodes-1:])
				if err != nil {
					t.Fatal(err)
				}
				if got, err := c.Incr(t.Context(), "starts", 1); err != nil || got != want {
					t.Errorf("the counter is %d (%v), want %d", got, err, want)
				}
				_ = c.Close()
				if err := cluster.Stop(); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func TestTheOthersGoOnWhenANodeIsDecommissioned(t *testing.T) {
	config := devcluster.Config{Dir: t.TempDir(), Nodes: 4}
	cluster, err := devcluster.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	s, err := session.New(cluster.Addrs(), session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := (admin.Admin{Session: s}).Decommission(t.Context(), 4, func(admin.Draining) {}); err != nil {
		t.Fatal(err)
	}
	for running := 4; running > 3; {
		select {
		case err := <-cluster.Failed():
			t.Fatal(err)
		default:
		}
		running = 0
		for _, addr := range cluster.Addrs() {
			if _, err := rpc.Ask(t.Context(), rpc.DialTCP, addr, kv.Request{Op: kv.OpPing}); err == nil {
				running++
			}
		}
	}
	if err := cluster.Stop(); err != nil {
		t.Fatal(err)
	}
	if cluster, err = devcluster.Start(t.Context(), config); err != nil || len(cluster.Addrs()) != 3 {
		t.Fatalf("the restart gave %v", err)
	}
	if err := cluster.Stop(); err != nil {
		t.Fatal(err)
	}
}
