//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
)

// member is a node that runs as a process.
type member struct {
	*process
	id   string
	args []string
}

// startZones founds a cluster with a node in each of the zones, and returns its first address.
func startZones(t *testing.T, zones ...string) (members []*member, first string) {
	byAddr := map[string]*member{}
	for i, zone := range zones {
		addr := freeAddr(t)
		if i == 0 {
			first = addr
		}
		m := &member{args: []string{
			"start", "--dir", t.TempDir(), "--listen", addr, "--http", "127.0.0.1:0", "--join", first, "--locality", "zone=" + zone,
		}}
		m.process = startProcess(t, m.args...)
		members, byAddr[addr] = append(members, m), m
		if i == 2 {
			mustRun(t, "init", "--addr", first, "--timeout", "1m")
		}
	}
	nodes := awaitOutput(t, func(got string) bool { return strings.Count(got, `"live"`) == len(zones) }, "nodes", "--json", "--addr", first)
	for line := range strings.Lines(nodes) {
		var view admin.NodeView
		if err := json.Unmarshal([]byte(line), &view); err != nil {
			t.Fatal(err)
		}
		byAddr[view.Addr].id = fmt.Sprint(view.ID)
	}
	return members, first
}

func awaitOutput(t *testing.T, done func(string) bool, args ...string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		got := mustRun(t, args...)
		if done(got) {
			return got
		}
		if time.Now().After(deadline) {
			t.Fatalf("%q still prints %s", args, got)
		}
	}
}

// interrupter is a standard error that interrupts its command on seeing some text, unless that is empty.
type interrupter struct {
	strings.Builder
	text      string
	interrupt func()
}

func (i *interrupter) Write(p []byte) (int, error) {
	n, err := i.Builder.Write(p)
	if i.text != "" && strings.Contains(i.String(), i.text) {
		i.interrupt()
	}
	return n, err
}

func TestZonesAndDecommissionOnProcesses(t *testing.T) {
	t.Parallel()
	members, addr := startZones(t, "a", "b", "c", "c")
	inB, leaver, spare := members[1], members[2], members[3]
	// wantExit runs a command, and interrupts it if it prints the text before it ends.
	wantExit := func(wantStatus int, text string, args ...string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		stderr := &interrupter{text: text, interrupt: cancel}
		if status := run(ctx, args, nil, io.Discard, stderr); status != wantStatus || !strings.Contains(stderr.String(), text) {
			t.Fatalf("%q exited with %d, want %d and %q: %s", args, status, wantStatus, text, stderr)
		}
		return stderr.String()
	}
	awaitText := func(text, command string) {
		t.Helper()
		awaitOutput(t, func(got string) bool { return strings.Contains(got, text) }, command, "--addr", addr)
	}

	wantExit(exitFailed, "would lose its quorum with zone=c", "move", "1", "--from", inB.id, "--to", spare.id, "--addr", addr)
	wantExit(exitFailed, "cannot be decommissioned", "decommission", inB.id, "--addr", addr)

	spare.stop(t, syscall.SIGTERM)
	awaitText("3 of 4 live", "status")
	stderr := wantExit(exitUnknown, "stuck: ", "decommission", leaver.id, "--addr", addr)
	if !strings.Contains(stderr, "'rangekv decommission "+leaver.id+" --cancel'") {
		t.Errorf("the interrupted decommission printed %s", stderr)
	}
	awaitText("cannot be placed as the settings ask", "status")
	awaitText("live,leaving", "nodes")
	mustRun(t, "decommission", leaver.id, "--cancel", "--addr", addr)
	if got := mustRun(t, "nodes", "--addr", addr); strings.Contains(got, "leaving") {
		t.Errorf("after --cancel, nodes printed %s", got)
	}

	// The obstacle goes with the spare's return, though the rebalancer's last plan still has it.
	wantExit(exitUnknown, "stuck: ", "decommission", leaver.id, "--addr", addr)
	startProcess(t, spare.args...)
	awaitText("4 of 4 live", "status")
	if stderr := wantExit(exitDone, "", "decommission", leaver.id, "--addr", addr); strings.Contains(stderr, "stuck") {
		t.Errorf("with a node to move to, the decommission printed %s", stderr)
	}
	if err := leaver.cmd.Wait(); err != nil || !strings.Contains(leaver.stderr.String(), "has been decommissioned") {
		t.Fatalf("the node ended with %v: %s", err, &leaver.stderr)
	}
	again := startProcess(t, leaver.args...)
	if err := again.cmd.Wait(); err == nil || !strings.Contains(again.stderr.String(), "start it with an empty --dir") {
		t.Errorf("its restart ended with %v: %s", err, &again.stderr)
	}
}
