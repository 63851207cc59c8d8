package node_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

func TestANodeIsHealthyAtOnceAndReadyOnlyInACluster(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	n := start(t, newConfig(t))
	want := func(path string, status int, text string) {
		t.Helper()
		response, err := http.Get("http://" + n.HTTPAddr() + path)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != status || !strings.Contains(string(body), text) {
			t.Errorf("%s answered %s: %.200s, %v; want %d and %q", path, response.Status, body, err, status, text)
		}
	}
	want("/healthz", http.StatusOK, "")
	want("/readyz", http.StatusServiceUnavailable, "rangekv init")
	want("/metrics", http.StatusOK, "\nrangekv_ready 0\n")

	_, err := admin.Init(ctx, []string{n.Addr()}, kv.InitSpec{Replicas: 1})
	must(t, err)
	for ; n.Ready() != nil; time.Sleep(10 * time.Millisecond) {
		must(t, ctx.Err())
	}
	want("/readyz", http.StatusOK, "")
	want("/metrics", http.StatusOK, "\nrangekv_ready 1\n")

	must(t, n.Stop())
	if n.Ready() == nil {
		t.Error("a node that has stopped is ready")
	}
}
