package integration

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rangekv/rangekv/integration/cluster"
)

// readerShell stands in for a reader with a clone. The go command uses the binary
// that is built already, and dev gets free ports and another terminal.
const readerShell = `
set -eo pipefail
trap 'echo "failed: $BASH_COMMAND"' ERR
cd "$WORK"
mkdir bin
export PATH=$WORK/bin:$PATH RANGEKV_ADDR=127.0.0.1:$PORT
go() {
	case "$*" in
	"install ./cmd/rangekv") chmod +x bin/rangekv ;;
	"test ./...") ;;
	*) return 1 ;;
	esac
}
cat >bin/rangekv <<'END'
#!/bin/sh
[ "$1" = dev ] || exec "$BINARY" "$@"
"$BINARY" "$@" --port "$PORT" >dev.out &
until grep -s 'is serving' dev.out; do
	kill -0 $! || exit 1
	sleep 0.02
done
END
`

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// manualPort matches the ports of up to manualNodes nodes, from 7400 and from 7500.
	manualPort = regexp.MustCompile(`\b7[45]0\d\b`)
)

const manualNodes = 10

// TestTheManualsCommandsWork runs the sh blocks of a page in one shell. A text
// block has lines that the sh block before it must print, with … for any text.
func TestTheManualsCommandsWork(t *testing.T) {
	for _, program := range []string{"bash", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	for _, page := range []string{"README.md", "docs/getting-started.md"} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			port := freePorts(t)
			text := manualPort.ReplaceAllStringFunc(readText(t, "../"+page), func(written string) string {
				n, _ := strconv.Atoi(written)
				return strconv.Itoa(port + n - 7400)
			})
			const mark = "== the next block\n"
			var script string
			var shown []string
			for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
				switch block[1] {
				case "sh":
					script, shown = script+"echo "+mark+block[2], append(shown, "")
				case "text":
					shown[len(shown)-1] += block[2]
				}
			}
			if strings.Join(shown, "") == "" {
				t.Fatal("the page shows no output")
			}
			for i, printed := range strings.Split(runAsReader(t, script, port), mark)[1:] {
				wantShown(t, printed, shown[i])
			}
		})
	}
}

func wantShown(t *testing.T, printed, shown string) {
	t.Helper()
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for line := range strings.Lines(shown) {
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), "…", ".*") + "$")
		if !slices.ContainsFunc(strings.Split(printed, "\n"), func(l string) bool { return pattern.MatchString(squeeze(l)) }) {
			t.Errorf("the page shows\n%sbut its commands printed\n%s", line, printed)
		}
	}
}

// runAsReader returns what a script printed, and ends whatever it left running.
func runAsReader(t *testing.T, script string, port int) string {
	dir := t.TempDir()
	variables := fmt.Sprintf("export WORK=%q BINARY=%q PORT=%d", dir, binary(t), port)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	shell, err := cluster.StartProcess(filepath.Join(dir, "output"), "bash", "-c", variables+readerShell+script)
	must(t, err)
	err = shell.Wait(ctx)
	_ = syscall.Kill(-shell.PID(), syscall.SIGKILL) // its group may be empty
	must(t, err)
	output, err := shell.Log()
	must(t, err)
	return output
}

// freePorts returns a port to take the place of 7400, with room for the others.
func freePorts(t *testing.T) int {
	taken := func(port int) bool {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err != nil || listener.Close() != nil
	}
	for {
		addr, err := cluster.FreeAddr()
		must(t, err)
		first, err := strconv.Atoi(strings.TrimPrefix(addr, "127.0.0.1:"))
		must(t, err)
		var ports []int
		for i := range manualNodes {
			ports = append(ports, first+i, first+100+i)
		}
		if !slices.ContainsFunc(ports, taken) {
			return first
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	top, _ := filepath.Glob("../*.md")
	docs, _ := filepath.Glob("../docs/*.md")
	index := readText(t, "../README.md")
	for _, page := range slices.Concat(top, docs) {
		if name := strings.TrimPrefix(page, "../"); name != "README.md" && !strings.Contains(index, "]("+name) {
			t.Errorf("the README does not lead to %s", name)
		}
		for _, link := range captures(`\]\(([^):]+)\)`, codeBlock.ReplaceAllString(readText(t, page), "")) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(readText(t, target)), anchor) {
				t.Errorf("%s links to %s, which does not exist", page, link)
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, heading := range captures(`^#+ (.*)`, page) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return all
}
