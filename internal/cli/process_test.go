//go:build unix

package cli

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// process is a rangekv that runs until it is signalled.
type process struct {
	cmd    *exec.Cmd
	stdout *bufio.Reader
	stderr strings.Builder
}

func startProcess(t *testing.T, args ...string) *process {
	p := &process{cmd: exec.CommandContext(t.Context(), "rangekv", args...)}
	p.cmd.Stderr = &p.stderr
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	p.stdout = bufio.NewReader(stdout)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.cmd.Wait() }) // the context has killed it, if need be
	return p
}

// readThrough returns standard output up to a line that has the text.
func (p *process) readThrough(t *testing.T, text string) (output string) {
	for !strings.Contains(output, text) {
		line, err := p.stdout.ReadString('\n')
		if err != nil {
			t.Fatalf("%v after %q: %v, %s", err, output, p.cmd.Wait(), &p.stderr)
		}
		output += line
	}
	return output
}

func (p *process) stop(t *testing.T, signal os.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if err := p.cmd.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &p.stderr)
	}
}

func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := run(t.Context(), args, strings.NewReader(""), &stdout, &stderr); status != exitDone {
		t.Fatalf("%q exited with %d: %s", args, status, &stderr)
	}
	return stdout.String()
}

func freeAddr(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestDevSuggestsWhatWorks(t *testing.T) {
	t.Parallel()
	dev := startProcess(t, "dev", "--dir", t.TempDir(), "--port", "0")
	welcome := dev.readThrough(t, "Ctrl-C")
	suggested := regexp.MustCompile(`rangekv (put .* --addr .*)\n +curl (.*)`).FindStringSubmatch(welcome)
	if suggested == nil {
		t.Fatalf("no suggestions in:\n%s", welcome)
	}
	mustRun(t, strings.Fields(suggested[1])...)
	response, err := http.Get(suggested[2])
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(body), `"value":"hello"`) {
		t.Errorf("%s gave %s, %v", suggested[2], body, err)
	}
	dev.stop(t, os.Interrupt)
}

func TestShellName(t *testing.T) {
	for path, want := range map[string]string{
		"rangekv":                            "rangekv",
		"./bin/rangekv":                      "./bin/rangekv",
		"/home/it's me/rangekv":              `'/home/it'\''s me/rangekv'`,
		"/tmp/go-build1234/b001/exe/rangekv": "go run ./cmd/rangekv",
		"/cache/0f/" + strings.Repeat("0f", 32) + "-d/rangekv": "go run ./cmd/rangekv",
	} {
		if got := shellName(path); got != want {
			t.Errorf("shellName(%q) = %s, want %s", path, got, want)
		}
	}
}

func TestANodeIsStartedInitialisedAndStopped(t *testing.T) {
	t.Parallel()
	addr := freeAddr(t)
	node := startProcess(t, "start", "--dir", t.TempDir(), "--listen", addr, "--http", "127.0.0.1:0", "--locality", "zone=a")
	if got := mustRun(t, "init", "--addr", addr, "--replicas", "1", "--timeout", "1m"); got != "created the cluster\n" {
		t.Errorf("init printed %q", got)
	}
	if got := mustRun(t, "nodes", "--addr", addr); !strings.Contains(got, "zone=a") {
		t.Errorf("nodes printed %q", got)
	}

	mustRun(t, "split", "\xff", "--addr", addr)
	if got := mustRun(t, "ranges", "--json", "--addr", addr); !strings.Contains(got, `"start_base64":"/w==","end":""`) {
		t.Errorf("ranges printed %q", got)
	}

	t.Run("a closed pipe ends a command quietly", func(t *testing.T) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		reader.Close()
		defer writer.Close()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "rangekv", "ranges", "--addr", addr)
		cmd.Stdout, cmd.Stderr = writer, &stderr
		if err := cmd.Run(); err != nil || stderr.Len() > 0 {
			t.Errorf("got %v and %q", err, &stderr)
		}
	})
	node.stop(t, syscall.SIGTERM)
}
