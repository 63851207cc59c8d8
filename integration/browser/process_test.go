package browser

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/integration/cluster"
)

// patience bounds each wait for a condition.
const patience = time.Minute

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "rangekv-browser")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if binary, err = cluster.Build(context.Background(), dir, "-C", "../.."); err != nil {
		panic(err)
	}
	m.Run()
}

// startServer starts a process that runs until it is killed, or its test ends.
func startServer(t *testing.T, args ...string) *cluster.Process {
	t.Helper()
	server, err := cluster.StartProcess(filepath.Join(t.TempDir(), "log"), binary, append(args, "--dir", t.TempDir())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Kill()
		if log, err := server.Log(); err == nil {
			t.Log(log)
		}
	})
	return server
}

type node struct {
	*cluster.Process
	addr, httpAddr string
}

// startNode returns once the node listens. It joins the others.
func startNode(t *testing.T, flag string, others ...node) node {
	t.Helper()
	addr, httpAddr := freeAddr(t), freeAddr(t)
	join := []string{addr}
	for _, other := range others {
		join = append(join, other.addr)
	}
	n := node{addr: addr, httpAddr: httpAddr,
		Process: startServer(t, "start", "--listen", addr, "--http", httpAddr, "--join", strings.Join(join, ","), flag)}
	eventually(t, "the node to serve", func() (bool, any) {
		conn, err := net.Dial("tcp", httpAddr)
		return err == nil && conn.Close() == nil, err
	})
	return n
}

func freeAddr(t *testing.T) string {
	t.Helper()
	addr, err := cluster.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	return addr
}

// run runs a command of the command line against the node.
func (n node) run(t *testing.T, stdin string, args ...string) {
	t.Helper()
	run(t, stdin, append(args, "--addr", n.addr, "--timeout", patience.String())...)
}

func run(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%.200q: %v: %s", args, err, out)
	}
}

func eventually(t *testing.T, what string, check func() (done bool, state any)) {
	t.Helper()
	poll := time.NewTicker(100 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(patience); ; <-poll.C {
		done, state := check()
		if done {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited for %s, and still have %.2000v", what, state)
		}
	}
}
