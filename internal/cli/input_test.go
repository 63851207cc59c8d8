package cli

import (
	"context"
	"io"
	"strings"
	"testing"
)

func TestAnInterruptEndsAWaitForInput(t *testing.T) {
	addr, _ := listenAndHangUp(t)
	for _, args := range [][]string{{"put", "k"}, {"split", "-"}, {"import", "-"}} {
		stdin, typist := io.Pipe()
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			_, _ = typist.Write([]byte("k")) // returns once the command is reading
			interrupt()
		}()
		var stderr strings.Builder
		status := run(ctx, append(args, "--addr", addr), stdin, io.Discard, &stderr)
		if status != exitFailed || !strings.Contains(stderr.String(), "interrupted") {
			t.Errorf("%q exited with %d: %s", args, status, &stderr)
		}
		typist.Close()
	}
}
