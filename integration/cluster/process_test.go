package cluster

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

var errNotYet = errors.New("not yet")

func startShell(t *testing.T, script string) *Process {
	t.Helper()
	p, err := StartProcess(filepath.Join(t.TempDir(), "log"), "sh", "-c", script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p
}

func TestAwaitTellsHowAProcessEnded(t *testing.T) {
	p := startShell(t, "echo the disk is full >&2; exit 7")
	err := p.Await(t.Context(), func(context.Context) error { return errNotYet })
	if p.Running() || err == nil || !strings.Contains(err.Error(), "exit status 7") || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("got %v", err)
	}
}

func TestTerminateKillsAProcessThatWillNotExit(t *testing.T) {
	p := startShell(t, "trap '' TERM; echo up; kill -STOP $$")
	if err := p.Await(t.Context(), func(context.Context) error {
		if log, err := p.Log(); log == "" {
			return errors.Join(err, errNotYet)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := p.Terminate(ctx); !errors.Is(err, context.Canceled) || p.Running() {
		t.Errorf("got %v; running: %v", err, p.Running())
	}
}
