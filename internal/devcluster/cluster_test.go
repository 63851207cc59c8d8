package devcluster_test

import (
	"fmt"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/devcluster"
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
