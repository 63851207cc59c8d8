package node_test

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

func TestARunningNodeThatFindsItsClusterReplacedStopsForGood(t *testing.T) {
	t.Parallel()
	n, config := startBesideRefuser(t, func(hello rpc.Hello) error {
		return hello.CheckCurrent(&kv.Catalog{Cluster: "new", Settings: kv.Settings{Replaces: hello.Cluster}})
	})
	wantFailure(t, n, "another has taken over")
	must(t, n.Stop())
	config.Join = nil
	wantRefusal(t, config, "is retired")
}
