//go:build prometheus

package integration

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/kv"
)

func TestPrometheusAcceptsTheRules(t *testing.T) {
	for _, args := range []string{"check rules alerts.yml", "test rules alerts_test.yml"} {
		cmd := exec.CommandContext(t.Context(), "promtool", strings.Fields(args)...)
		cmd.Dir = filepath.Dir(alertRules)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, output)
		}
	}
}

func TestPrometheusWatchesARealCluster(t *testing.T) {
	f := startConfigured(t, cluster.Config{Nodes: 3, Secure: true}, patience)
	f.found()
	f.configure("range.busy_rate=20")
	p := startPrometheus(f)
	p.awaitSeries(`count(rate(rangekv_leaders[1m])) == 3`) // a rate takes two scrapes
	p.checkQueries()
	// The volume that the test runs on may really be low.
	p.awaitSeries(`absent(ALERTS{alertname!="RangekvDiskLow"})`)

	f.put("busy", "value")
	readers := f.startLoad(4, time.Millisecond, func(int) error {
		_, err := f.client.Get(f.ctx, "busy")
		return err
	})
	p.awaitAlert("RangekvHotKey", nil)
	readers.stop()
	p.awaitSeries(`absent(ALERTS{alertname="RangekvHotKey"})`)

	f.configure("rebalance.paused=true")
	p.watchASlowMove()

	f.run("certs", "node", filepath.Dir(f.Credentials.CAFile), "127.0.0.1", "--valid", "24h", "--out", f.Nodes[1].Certs)
	p.awaitAlert("RangekvCertificateExpiring", f.Nodes[1])

	cramped := f.Nodes[0]
	f.reflag(cramped, "--max-disk", "64MiB")
	f.await("a put to be refused", func() bool {
		_, err := f.client.Put(f.ctx, "filler"+time.Now().String(), noise(4<<20))
		return kv.CodeOf(err) == kv.DiskFull
	})
	p.awaitAlert("RangekvDiskLow", cramped)
	p.awaitAlert("RangekvDiskFull", cramped)

	f.configure("node.dead_after=1s")
	cramped.Kill()
	p.awaitAlert("RangekvNodeDown", cramped)
	p.awaitAlert("RangekvReplicasLost", nil)
	p.awaitAlert("RangekvPlacementUnmet", nil)

	f.Nodes[1].Kill()
	p.awaitAlert("RangekvUnavailable", nil)
	p.awaitAlert("RangekvNodeNotReady", f.Nodes[2])
}

// watchASlowMove sees the age of a change rise, and go. Its alert would take a quarter of an hour.
func (p *prometheus) watchASlowMove() {
	f := p.f
	f.put("large", string(noise(4<<20)))
	distant := f.addNode()
	slow := startProxy(f.t, distant.Addr, 64<<10)
	f.reflag(distant, "--advertise", slow.addr)
	must(f.t, distant.AwaitReady(f.ctx))
	route, to := f.locate(kv.DefaultKeyspace, "large"), f.idOf(distant)
	waiting, giveUp := context.WithCancel(f.ctx)
	defer giveUp()
	moved := make(chan error, 1)
	go func() {
		_, err := f.Run(waiting, nil, "move", fmt.Sprint(uint64(route.ID)), "--from", fmt.Sprint(uint64(route.Leader)), "--to", fmt.Sprint(uint64(to)))
		moved <- err
	}()
	p.awaitSeries(`rangekv_oldest_change_seconds > 2 < 60 and rangekv_changes == 1`)
	f.run("cancel", fmt.Sprint(uint64(route.ID)))
	if err := <-moved; err == nil {
		f.t.Fatal("the move that was cancelled succeeded")
	}
	p.awaitSeries(`max(rangekv_oldest_change_seconds + rangekv_changes) == 0`)
	distant.Kill()
}

// prometheus is a real one, which scrapes a fixture's first nodes.
type prometheus struct {
	f *fixture
	// server is no node, but is started and fetched from like one.
	server cluster.Node
}

// startPrometheus uses the files in deploy/, but scrapes often and lets the alerts fire at once.
func startPrometheus(f *fixture) *prometheus {
	dir := f.t.TempDir()
	var targets []string
	for _, node := range f.Nodes {
		targets = append(targets, node.HTTPAddr)
	}
	config := strings.NewReplacer("15s", "500ms", "ca_file: ca.crt", "ca_file: "+f.Credentials.CAFile,
		"10.0.0.1:7500", f.Nodes[0].HTTPAddr, "10.0.0.2:7500", f.Nodes[1].HTTPAddr, "10.0.0.3:7500", f.Nodes[2].HTTPAddr,
	).Replace(readText(f.t, "../deploy/prometheus/prometheus.yml"))
	wantSameNames(f.t, "the list of targets", captures(`"([^"]+:\d+)"`, config), targets)
	f.run("token", "create", "prometheus", "--role", "read", "--out", filepath.Join(dir, "prometheus.token"))
	rules := regexp.MustCompile(`(?m)^ *for: .*\n`).ReplaceAllString(readText(f.t, alertRules), "")
	addr, err := cluster.FreeAddr()
	must(f.t, errors.Join(err,
		os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(rules), 0o600)))
	process, err := cluster.StartProcess(filepath.Join(dir, "log"), "prometheus", "--web.listen-address", addr,
		"--config.file", filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path", filepath.Join(dir, "data"))
	must(f.t, err)
	f.t.Cleanup(process.Kill)
	p := &prometheus{f: f, server: cluster.Node{Process: process, HTTPAddr: addr}}
	must(f.t, process.Await(f.ctx, func(ctx context.Context) error {
		_, err := p.server.Fetch(ctx, "/-/ready")
		return err
	}))
	return p
}

// get returns the data of an answer. A query that does not evaluate ends the test.
func (p *prometheus) get(path string) gjson.Result {
	p.f.t.Helper()
	body, err := p.server.Fetch(p.f.ctx, "/api/v1/"+path)
	must(p.f.t, err)
	return gjson.GetBytes(body, "data")
}

func (p *prometheus) awaitSeries(query string) {
	p.f.t.Helper()
	p.f.await(query, func() bool {
		time.Sleep(10 * pollEvery) // a query costs more than most polls
		return p.get("query?query="+url.QueryEscape(query)).Get("result.#").Int() > 0
	})
}

// awaitAlert waits for an alert about a node, or with nil about the cluster.
func (p *prometheus) awaitAlert(name string, node *cluster.Node) {
	p.f.t.Helper()
	instance := ""
	if node != nil {
		instance = node.HTTPAddr
	}
	p.awaitSeries(fmt.Sprintf(`ALERTS{alertname=%q, alertstate="firing", job="rangekv", instance=%q}`, name, instance))
}

// checkQueries wants every panel to have something to draw, and every rule to evaluate over metrics that exist.
func (p *prometheus) checkQueries() {
	t := p.f.t
	dashboard := readText(t, "../deploy/grafana/dashboard.json")
	queries := gjson.Get(dashboard, "panels.#.targets.#.expr|@flatten").Array()
	if !gjson.Valid(dashboard) || len(queries) == 0 || len(queries) != strings.Count(dashboard, `"expr"`) {
		t.Fatalf("the dashboard is malformed: found %d queries", len(queries))
	}
	for _, query := range queries {
		p.awaitSeries(strings.NewReplacer("$job", "rangekv", "$__rate_interval", "1m").Replace(query.String()))
	}

	var rules, names []string
	p.f.await("every rule to be evaluated", func() bool { return !p.get("rules").Get(`groups.0.rules.#(health=="unknown")`).Exists() })
	for _, rule := range p.get("rules").Get("groups.0.rules").Array() {
		rules, queries = append(rules, rule.Get("name").String()), append(queries, rule.Get("query"))
		if rule.Get("health").String() != "ok" {
			t.Errorf("%s: %s", rule.Get("name"), rule.Get("lastError"))
		}
	}
	wantSameNames(t, "Prometheus", rules, alertNames(t))
	for _, name := range p.get("label/__name__/values").Array() {
		names = append(names, name.String())
	}
	for _, query := range queries {
		for _, name := range metricsIn(query.String()) {
			if !slices.Contains(names, name) {
				t.Errorf("no node has the metric %s, in %s", name, query)
			}
		}
	}
}

// metricsIn returns the words of a query that are not labels, durations, functions or operators.
func metricsIn(query string) []string {
	const others = `\{[^}]*\}|\[[^]]*\]|\b(by|on|group_left) ?\([^)]*\)|\b(and|or|unless|group_left|sum|avg|max|group)\b|\w+\(`
	return captures(`\b([a-zA-Z_]\w*)`, regexp.MustCompile(others).ReplaceAllString(query, " "))
}
