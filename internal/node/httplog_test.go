package node

import (
	"log"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFailedHandshakesCannotFloodTheLogOrHideAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		server := log.New(&httpLog{logger: slog.New(slog.NewTextHandler(&out, nil))}, "", 0)
		for port := range 1000 {
			server.Printf("http: TLS handshake error from 127.0.0.1:%d: EOF", port)
		}
		server.Print("http: panic serving 127.0.0.1:1: oh")
		time.Sleep(httpLogEvery)
		server.Print("http: TLS handshake error from 127.0.0.1:1000: EOF")

		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		want := []string{`:0: EOF" omitted=0`, `panic serving 127.0.0.1:1: oh"`, `:1000: EOF" omitted=999`}
		if len(lines) != len(want) {
			t.Fatalf("the log has %d lines, want %d", len(lines), len(want))
		}
		for i, line := range lines {
			if !strings.HasSuffix(line, want[i]) {
				t.Errorf("got %s, want it to end in %s", line, want[i])
			}
		}
	})
}
