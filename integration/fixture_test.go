package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

const (
	// patience bounds a whole test. Only one that is failing comes near it.
	patience  = 4 * time.Minute
	pollEvery = 10 * time.Millisecond
)

// fixture is one test's cluster. Its methods end the test if they fail, so
// they are for the test's own goroutine.
type fixture struct {
	*cluster.Cluster
	t   *testing.T
	ctx context.Context
	// client and admin are set by found.
	client *client.Client
	admin  admin.Admin
}

// startNodes returns nodes that wait for init.
func startNodes(t *testing.T, nodes int) *fixture {
	t.Helper()
	return startNodesFor(t, nodes, patience)
}

func startNodesFor(t *testing.T, nodes int, limit time.Duration) *fixture {
	t.Helper()
	return startConfigured(t, cluster.Config{Nodes: nodes}, limit)
}

// startConfigured takes a config that lacks its Binary and Dir.
func startConfigured(t *testing.T, config cluster.Config, limit time.Duration) *fixture {
	t.Helper()
	config.Binary, config.Dir = binary(t), t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	c, err := cluster.Start(ctx, config)
	must(t, err)
	f := &fixture{Cluster: c, t: t, ctx: ctx}
	t.Cleanup(func() {
		c.Stop()
		for _, node := range c.Nodes {
			if log := f.log(node); t.Failed() || strings.Contains(log, "panic") || strings.Contains(log, "level=ERROR") {
				t.Errorf("the node at %s logged:\n%s", node.Addr, log)
			}
		}
	})
	return f
}

// startCluster returns three nodes that serve, with the settings, each NAME=VALUE.
func startCluster(t *testing.T, settings ...string) *fixture {
	t.Helper()
	return startClusterOf(t, 3, settings...)
}

func startClusterOf(t *testing.T, nodes int, settings ...string) *fixture {
	t.Helper()
	f := startNodes(t, nodes)
	f.found()
	f.configure(settings...)
	return f
}

func (f *fixture) found(initFlags ...string) {
	f.t.Helper()
	must(f.t, f.Init(f.ctx, initFlags...))
	f.client = f.dial(f.Addrs())
	s, err := session.New(f.Addrs(), session.Options{CAFile: f.Credentials.CAFile, TokenFile: f.Credentials.TokenFile})
	must(f.t, err)
	f.t.Cleanup(s.Close)
	_, err = s.Connect(f.ctx)
	must(f.t, err)
	f.admin = admin.Admin{Session: s}
}

func (f *fixture) dial(addrs []string, options ...client.DialOption) *client.Client {
	f.t.Helper()
	c, err := client.Dial(f.ctx, addrs, append([]client.DialOption{client.CA(f.Credentials.CAFile), client.TokenFile(f.Credentials.TokenFile)}, options...)...)
	must(f.t, err)
	f.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (f *fixture) configure(settings ...string) {
	f.t.Helper()
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		must(f.t, f.admin.Configure(f.ctx, name, value))
	}
}

// await polls until holds does.
func (f *fixture) await(what string, holds func() bool) {
	f.t.Helper()
	for !holds() {
		select {
		case <-time.After(pollEvery):
		case <-f.ctx.Done():
			f.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// restart starts the nodes again, killing any that run, and waits until they are ready.
func (f *fixture) restart(nodes ...*cluster.Node) {
	f.t.Helper()
	for _, node := range nodes {
		must(f.t, node.Restart(f.ctx))
	}
	for _, node := range nodes {
		must(f.t, node.AwaitReady(f.ctx))
	}
}

// reflag restarts a node with other flags.
func (f *fixture) reflag(node *cluster.Node, flags ...string) {
	f.t.Helper()
	node.Flags = flags
	must(f.t, node.Restart(f.ctx))
}

// wipe restarts a node on its address, with an empty directory.
func (f *fixture) wipe(node *cluster.Node) {
	f.t.Helper()
	node.Kill()
	must(f.t, os.RemoveAll(node.Dir))
	must(f.t, node.Restart(f.ctx))
}

func (f *fixture) addNode() *cluster.Node {
	f.t.Helper()
	node, err := f.AddNode(f.ctx)
	must(f.t, err)
	return node
}

func (f *fixture) split(keys ...string) {
	f.t.Helper()
	must(f.t, f.admin.Split(f.ctx, kv.Default, keys...))
}

func (f *fixture) put(key, value string) {
	f.t.Helper()
	_, err := f.client.Put(f.ctx, key, []byte(value))
	must(f.t, err)
}

func (f *fixture) wantValue(c *client.Client, key, want string) {
	f.t.Helper()
	if item, err := c.Get(f.ctx, key); err != nil || string(item.Value) != want {
		f.t.Fatalf("%s is %.40q (%v), want %.40q", key, item.Value, err, want)
	}
}

func (f *fixture) survey() admin.Survey {
	f.t.Helper()
	survey, err := f.admin.Survey(f.ctx)
	must(f.t, err)
	return survey
}

// idOf returns the newest ID at a node's address.
func (f *fixture) idOf(node *cluster.Node) (id kv.NodeID) {
	f.t.Helper()
	for _, member := range f.survey().Nodes {
		if member.Addr == advertised(node) {
			id = max(id, member.ID)
		}
	}
	return id
}

func advertised(node *cluster.Node) string {
	if i := slices.Index(node.Flags, "--advertise"); i >= 0 {
		return node.Flags[i+1]
	}
	return node.Addr
}

func (f *fixture) locate(keyspace kv.KeyspaceID, key string) kv.Route {
	f.t.Helper()
	route, err := f.admin.Locate(f.ctx, &kv.Keyspace{ID: keyspace}, key)
	must(f.t, err)
	return route
}

// leaderOf returns the node that leads a key's range.
func (f *fixture) leaderOf(key string) *cluster.Node {
	f.t.Helper()
	return f.nodeWithID(f.locate(kv.DefaultKeyspace, key).Leader)
}

// oracle returns the node that leads the system range.
func (f *fixture) oracle() *cluster.Node {
	f.t.Helper()
	return f.nodeWithID(f.locate(kv.SystemKeyspace, "any").Leader)
}

func (f *fixture) nodeWithID(id kv.NodeID) *cluster.Node {
	f.t.Helper()
	overview, err := f.admin.Session.Overview(f.ctx)
	must(f.t, err)
	member, _ := overview.Catalog.Node(id)
	i := slices.IndexFunc(f.Nodes, func(n *cluster.Node) bool { return advertised(n) == member.Addr })
	if i < 0 {
		f.t.Fatalf("no process is node %d", id)
	}
	return f.Nodes[i]
}

// lead makes a node the leader of a key's range.
func (f *fixture) lead(key string, node *cluster.Node) {
	f.t.Helper()
	must(f.t, f.admin.Lead(f.ctx, f.locate(kv.DefaultKeyspace, key).ID, f.idOf(node)))
}

// except returns the other nodes.
func (f *fixture) except(nodes ...*cluster.Node) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(f.Nodes), func(n *cluster.Node) bool { return slices.Contains(nodes, n) })
}

// metric sums a series over the nodes.
func (f *fixture) metric(name string, nodes ...*cluster.Node) (sum float64) {
	f.t.Helper()
	for _, node := range nodes {
		value, err := node.Metric(f.ctx, name)
		must(f.t, err)
		sum += value
	}
	return sum
}

func (f *fixture) log(node *cluster.Node) string {
	f.t.Helper()
	log, err := node.Log()
	must(f.t, err)
	return log
}

// run returns what a command that must succeed printed.
func (f *fixture) run(args ...string) string {
	f.t.Helper()
	output, err := f.Run(f.ctx, nil, args...)
	if err != nil {
		f.t.Fatalf("%v\n%s", err, output.Stdout)
	}
	return output.Stdout
}

// wantFailure runs a command that must exit with the status, and say why.
func (f *fixture) wantFailure(status int, why string, args ...string) {
	f.t.Helper()
	output, _ := f.Run(f.ctx, nil, args...)
	if output.Status != status || !strings.Contains(output.Stdout+output.Stderr, why) {
		f.t.Fatalf("%q gave %+v, want status %d and %q", args, output, status, why)
	}
}

// check runs 'rangekv check', once every node is seen to be up.
func (f *fixture) check() {
	f.t.Helper()
	f.await("every node to be live", func() bool {
		return !slices.ContainsFunc(f.survey().Nodes, func(n admin.Node) bool { return n.State != kv.Live })
	})
	f.run("check", "--timeout", patience.String())
}

// wantError runs a request that cannot be served, for long enough that a
// wrong answer would have come.
func (f *fixture) wantError(want error, request func(context.Context) error) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.ctx, 1500*time.Millisecond)
	defer cancel()
	if err := request(ctx); !errors.Is(err, want) {
		f.t.Fatalf("got %v, want %v", err, want)
	}
}

func numbered(prefix string, n int) string { return fmt.Sprintf("%s%03d", prefix, n) }

// startFlagged returns nodes that serve, each started with the flags.
func startFlagged(t *testing.T, nodes int, flags ...string) *fixture {
	t.Helper()
	return startFlaggedFor(t, nodes, patience, flags...)
}

func startFlaggedFor(t *testing.T, nodes int, limit time.Duration, flags ...string) *fixture {
	t.Helper()
	f := startNodesFor(t, nodes, limit)
	for _, node := range f.Nodes {
		f.reflag(node, flags...)
	}
	if nodes == 1 {
		f.found("--replicas", "1")
	} else {
		f.found()
	}
	return f
}

// wantOutput runs a command, which must print some text.
func (f *fixture) wantOutput(text string, args ...string) {
	f.t.Helper()
	if got := f.run(args...); !strings.Contains(got, text) {
		f.t.Fatalf("%q printed %q, want %q", args, got, text)
	}
}
