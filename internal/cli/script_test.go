package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// TestMain lets tests run their own binary as rangekv.
func TestMain(m *testing.M) {
	os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"rangekv": func() { os.Exit(Main()) }})
}

// TestScripts runs each script against a new cluster of three nodes.
func TestScripts(t *testing.T) { runScriptsOnClusters(t, "cluster", 3) }

// TestPlacementScripts gives each script five nodes, so that replicas have somewhere to go.
func TestPlacementScripts(t *testing.T) { runScriptsOnClusters(t, "placement", 5) }

func runScriptsOnClusters(t *testing.T, dir string, nodes int) {
	t.Parallel()
	runScripts(t, dir, func(env *testscript.Env) error {
		cluster, err := devcluster.Start(t.Context(), devcluster.Config{
			Dir: filepath.Join(env.WorkDir, "data"), Nodes: nodes, Memory: 512 << 20, Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			return err
		}
		env.Defer(func() {
			if err := cluster.Stop(); err != nil {
				t.Error(err)
			}
		})
		env.Setenv("RANGEKV_ADDR", strings.Join(cluster.Addrs(), ","))
		return nil
	})
}

// TestBadInputIsRefusedBeforeConnecting runs scripts whose commands must not reach the network.
func TestBadInputIsRefusedBeforeConnecting(t *testing.T) {
	addr, connections := listenAndHangUp(t)
	t.Cleanup(func() {
		if n := connections.Load(); n > 0 {
			t.Errorf("the commands made %d connections", n)
		}
	})
	runScripts(t, "offline", func(env *testscript.Env) error {
		env.Setenv("RANGEKV_ADDR", addr)
		return nil
	})
}

func TestCommandsFailWithNoEffectWithoutACluster(t *testing.T) {
	addr, _ := listenAndHangUp(t)
	runScripts(t, "unreachable", func(env *testscript.Env) error {
		env.Setenv("RANGEKV_ADDR", addr)
		return nil
	})
}

// listenAndHangUp returns an address at which there is no node, and counts its callers.
func listenAndHangUp(t *testing.T) (addr string, connections *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	connections = new(atomic.Int64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			conn.Close()
		}
	}()
	return listener.Addr().String(), connections
}

func runScripts(t *testing.T, dir string, setup func(*testscript.Env) error) {
	testscript.Run(t, testscript.Params{
		Dir:   filepath.Join("testdata", dir),
		Setup: setup,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "keep": keep, "fill": fill, "await": await, "stranger": stranger, "unfinish": unfinish,
		},
	})
}

// exits STATUS ARG... runs rangekv, which must exit with the status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec("rangekv", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// await PATTERN ARG... runs rangekv until its standard output matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(time.Minute); ; {
		if ts.Check(ts.Exec("rangekv", args[1:]...)); pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s", args[0])
		}
	}
}

// stranger NAME KEY sets a variable to one of five nodes that has no replica of the key.
func stranger(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("rangekv", "locate", args[1]))
	_, replicas, _ := strings.Cut(ts.ReadFile("stdout"), "replicas")
	ts.Setenv(args[0], strings.TrimLeft("12345", replicas)[:1])
}

// unfinish KEYSPACE leaves a keyspace as a restore does that has stopped part of the way.
func unfinish(ts *testscript.TestScript, _ bool, args []string) {
	s, err := session.New(splitAddrs(ts.Getenv("RANGEKV_ADDR")), session.Options{})
	ts.Check(err)
	defer s.Close()
	ts.Check(admin.Admin{Session: s}.AlterKeyspace(context.Background(), kv.KeyspaceChange{Name: args[0], Restoring: new("stopped")}))
}

// keep NAME PATTERN sets a variable to what the pattern's group matches in standard output.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// fill FILE N TEXT writes the text, which may have the escapes of a Go string, N times.
func fill(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	text, err := strconv.Unquote(`"` + args[2] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Repeat(text, n)), 0o600))
}
