package integration

import (
	"bytes"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/rangekv/rangekv/client"
)

func TestLogsAreQuietWhenAllIsWell(t *testing.T) {
	t.Parallel()
	// With a long lease, a busy machine is not taken for a lost node.
	f := startCluster(t, "node.lease=30s", "range.max_bytes=16KiB")
	logs := func() (all string) {
		for _, node := range f.Nodes {
			all += f.log(node)
		}
		return all
	}
	started := logs()
	for line := range strings.Lines(started) {
		if !strings.HasPrefix(line, "time=") || !strings.Contains(line, " level=") || !strings.Contains(line, " msg=") {
			t.Errorf("not a structured line: %s", line)
		}
	}
	if n := strings.Count(started, "msg=serving"); n != len(f.Nodes) {
		t.Errorf("%d nodes said that they serve", n)
	}

	for i := range 100 {
		f.put(numbered("key", i), strings.Repeat("v", 1<<10))
	}
	f.await("a split by size", func() bool { return f.metric("rangekv_splits_total", f.Nodes...) > 0 })
	f.lead("key", f.except(f.leaderOf("key"))[0])
	f.wantFailure(exitFault, "missing", "get", "missing")
	f.run("keyspace", "create", "orders")
	f.check()
	if now := logs(); now != started {
		t.Errorf("ordinary work grew the logs from %d to %d bytes", len(started), len(now))
	}
}

func TestMetricsParseAndMove(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	type series struct{ name, label string }
	read := func(s series) (sum float64) {
		for _, node := range f.Nodes {
			value, err := node.Metric(f.ctx, "rangekv_"+s.name, strings.Fields(s.label)...)
			must(t, err)
			sum += value
		}
		return sum
	}
	rises := map[series]float64{
		{"requests_total", `op="put"`}:               20,
		{"requests_total", `op="get"`}:               20,
		{"requests_total", `op="scan"`}:              1,
		{"request_duration_seconds_count", ""}:       1,
		{"job_duration_seconds_count", `lane="log"`}: 20,
		{"splits_total", ""}:                         1,
		{"elections_total", ""}:                      1,
		{"epoch_misses_total", ""}:                   1,
		{"replicas", ""}:                             3,
		{"keys", ""}:                                 3 * 20,
		{"live_bytes", ""}:                           3 * 20 * float64(len("key000value")),
	}
	for s := range rises {
		rises[s] += read(s)
	}
	for i := range 20 {
		if i == 10 {
			f.split(numbered("key", 5))
		}
		f.put(numbered("key", i), "value")
		f.wantValue(f.client, numbered("key", i), "value")
	}
	for _, err := range f.client.Scan(f.ctx, client.Span{}) {
		must(t, err)
	}
	for s, least := range rises {
		f.await(s.name+s.label+" to rise", func() bool { return read(s) >= least })
	}

	page, err := f.Nodes[0].Fetch(f.ctx, "/metrics")
	must(t, err)
	problems, err := promlint.New(bytes.NewReader(page)).Lint()
	must(t, err)
	for _, problem := range problems {
		if strings.HasPrefix(problem.Metric, "rangekv_") {
			t.Errorf("%s: %s", problem.Metric, problem.Text)
		}
	}
}
