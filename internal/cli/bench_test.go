package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/kv"
)

func TestTheBusiestNodeHasTheMostWork(t *testing.T) {
	node := func(id kv.NodeID, state kv.NodeState, work float64) admin.Node {
		return admin.Node{ID: id, State: state, Load: kv.Load{Work: work}}
	}
	for want, nodes := range map[string][]admin.Node{
		"not measured": {node(1, kv.Live, 0)},
		"75% of the load (node 2, 1.5 times the mean)": {node(1, kv.Live, 10), node(2, kv.Live, 30), node(3, kv.Dead, 0)},
	} {
		if got := viewBusiest(nodes).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBench(t *testing.T) {
	cluster, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), Nodes: 3})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	rangekv := func(wantStatus int, command string) (stdout, stderr string) {
		t.Helper()
		var out, errs strings.Builder
		args := append(strings.Fields(command), "--addr", strings.Join(cluster.Addrs(), ","))
		if status := run(t.Context(), args, nil, &out, &errs); status != wantStatus {
			t.Fatalf("%s: exit status %d, want %d: %s", command, status, wantStatus, &errs)
		}
		return out.String(), errs.String()
	}
	expect := func(got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
	const brief = " --keys 200 --callers 4 --warmup 0 --duration 200ms"

	_, stderr := rangekv(exitUsage, "bench g")
	expect(stderr, `unknown workload "g"`)
	_, stderr = rangekv(exitUsage, "bench --zipf 3")
	expect(stderr, "--zipf cannot be 3")
	_, stderr = rangekv(exitUsage, "bench hot --hot-share 40")
	expect(stderr, "--hot-share cannot be 40")
	_, stderr = rangekv(exitUsage, "bench a --hot-reads 1")
	expect(stderr, "only for the workload hot")
	_, stderr = rangekv(exitUsage, "bench a --large-size 1MiB")
	expect(stderr, "only for the workload mixed")
	rangekv(exitUsage, "scan --keyspace bench") // bad input created nothing

	stdout, _ := rangekv(exitDone, "bench"+brief)
	expect(stdout, "workload a: 200 keys of 24 bytes, 256-byte values, Zipf 0.99 (scattered), 4 callers")
	expect(stdout, "\nall ")
	if stdout, _ = rangekv(exitDone, "scan --count --keyspace bench"); stdout != "200\n" {
		t.Errorf("the keyspace bench has %q keys", stdout)
	}
	if stdout, _ = rangekv(exitDone, "scan --count"); stdout != "0\n" {
		t.Errorf("the default keyspace has %q keys", stdout)
	}

	stdout, _ = rangekv(exitDone, "bench e --skip-load --json"+brief)
	var result bench.Result
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || result.Kinds["scan"].Operations == 0 || result.P99 == 0 {
		t.Errorf("got %s, %v", stdout, err)
	}

	stdout, _ = rangekv(exitDone, "bench hot --skip-load --hot-share 0.4 --hot-reads 1"+brief)
	expect(stdout, "100% gets, 40% on one key and the rest Zipf 0.99")
	expect(stdout, "\nbusiest node at the end: ")

	for workload, operation := range map[string]string{"deletes": "delete", "reverse": "scan", "mixed": "large put"} {
		stdout, _ = rangekv(exitDone, "bench "+workload+brief)
		expect(stdout, "\n"+operation+" ")
	}

	stdout, stderr = rangekv(exitNo, "bench c --skip-load --keyspace empty"+brief)
	expect(stdout, "ERRORS")
	expect(stderr, "of the operations failed; the first: getting")
}
