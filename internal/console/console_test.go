package console_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/console"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

func get(handler http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestTabsShareOneLookAndNoneIsTakenUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var looks atomic.Int64
		handler := console.New(console.Config{Catalog: func() *kv.Catalog { looks.Add(1); return nil }})
		for want := int64(1); want <= 2; want++ {
			time.Sleep(time.Hour)
			var tabs sync.WaitGroup
			for _, name := range slices.Repeat([]string{"cluster", "activity", "ranges", "events"}, 25) {
				tabs.Go(func() { get(handler, "/console/api/"+name) })
			}
			if tabs.Wait(); looks.Load() != want {
				t.Errorf("%d looks have been taken, want %d", looks.Load(), want)
			}
		}
	})
}

func TestThePageIsServedUnderAStrictPolicy(t *testing.T) {
	handler := console.New(console.Config{Catalog: func() *kv.Catalog { return nil }})
	for path, kind := range map[string]string{
		"/": "text/html", "/console/web/main.js": "javascript", "/console/web/style.css": "text/css", "/console/api/cluster": "application/json",
	} {
		w := get(handler, path)
		policy := w.Header().Get("Content-Security-Policy")
		if w.Code != http.StatusOK || !strings.Contains(w.Header().Get("Content-Type"), kind) ||
			!strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s gave %d, with %v", path, w.Code, w.Header())
		}
	}
}

func TestTheDevelopmentLoadShowsOnAnyNodeUntilItsKeyspaceIsDropped(t *testing.T) {
	cluster, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), Nodes: 3})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	}()
	ended := make(chan error, 1)
	go func() { ended <- cluster.Load(t.Context()) }()

	var activity struct {
		Reads, Writes []float64
		ReadLatency   struct{ P99 []float64 } `json:"read_latency"`
		WriteLatency  struct{ P99 []float64 } `json:"write_latency"`
		Bands         []struct{ Keyspace string }
	}
	poll := time.NewTicker(100 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(time.Minute); ; <-poll.C {
		response, err := http.Get("http://" + cluster.HTTPAddrs()[2] + "/console/api/activity")
		if err != nil {
			t.Fatal(err)
		}
		err = json.NewDecoder(response.Body).Decode(&activity)
		if response.Body.Close(); err != nil || time.Now().After(deadline) {
			t.Fatalf("the activity is %+v: %v", activity, err)
		}
		if min(slices.Max(activity.Reads), slices.Max(activity.Writes), slices.Max(activity.ReadLatency.P99), slices.Max(activity.WriteLatency.P99)) > 0 {
			break
		}
	}
	if len(activity.Bands) != 1 || activity.Bands[0].Keyspace != devcluster.LoadKeyspace {
		t.Errorf("the load is on %v", activity.Bands)
	}

	s, err := session.New(cluster.Addrs(), session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := (admin.Admin{Session: s}).DropKeyspace(t.Context(), devcluster.LoadKeyspace); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; kv.CodeOf(err) != kv.NoKeyspace {
		t.Errorf("the load ended with %v", err)
	}
}
