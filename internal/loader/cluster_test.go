package loader

import (
	"fmt"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keysIn(t *testing.T, s *session.Session, keyspace string) (n int) {
	t.Helper()
	for page, err := range s.In(t.Context()).Scan(access.Listing{Keyspace: keyspace}) {
		must(t, err)
		for range page.Rows.All() {
			n++
		}
	}
	return n
}

func TestLoadingACluster(t *testing.T) {
	nodes, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), Nodes: 3, Memory: 512 << 20})
	must(t, err)
	defer func() { must(t, nodes.Stop()) }()
	s, err := session.New(nodes.Addrs(), session.Options{})
	must(t, err)
	defer s.Close()
	a := admin.Admin{Session: s}

	t.Run("with global indexes, no write times out", func(t *testing.T) {
		const keyspace = "people"
		_, err := a.CreateKeyspace(t.Context(), kv.KeyspaceSpec{Name: keyspace, Scheme: kv.HashScheme, Buckets: 4})
		must(t, err)
		for _, spec := range []kv.IndexSpec{{Name: "by_email", Field: "email", Unique: true}, {Name: "by_city", Field: "city"}} {
			spec.Keyspace = keyspace
			_, err := a.CreateIndex(t.Context(), spec, func(kv.Index) {})
			must(t, err)
		}
		rows := numbered(9000, nil)
		for i := range rows {
			rows[i].Value = fmt.Appendf(nil, `{"email":"%d@example.org","city":"%d"}`, i, i%7)
		}
		must(t, New(s, Options{Keyspace: keyspace}).Load(t.Context(), stream(rows, nil)))
		if n := keysIn(t, s, keyspace); n != len(rows) {
			t.Errorf("%d keys are in, want %d", n, len(rows))
		}
		findings, err := a.Check(t.Context(), func(int) {})
		must(t, err)
		for _, finding := range findings {
			if len(finding.Faults) > 0 {
				t.Errorf("check found %+v", finding)
			}
		}
	})

	t.Run("a stream is split ahead, at boundaries that may merge away", func(t *testing.T) {
		// It is far below the size at which a range splits by itself.
		value, sent := make([]byte, 8<<10), 0
		rows := func(yield func(kv.Row, error) bool) {
			for sent*len(value) < 2*minShare && yield(kv.Row{Key: fmt.Sprintf("%05d", sent), Value: value}, nil) {
				sent++
			}
			for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
				directory, _ := a.Directory(t.Context()) // it is asked again
				for _, route := range directory {
					if start := route.Span.Start; kv.KeyspaceOf(start) == kv.DefaultKeyspace && kv.UserKey(start) != "" {
						if route.Manual {
							t.Errorf("the boundary at %q is as if set by hand", kv.UserKey(start))
						}
						return
					}
				}
			}
			t.Error("the keyspace still has one range")
		}
		must(t, New(s, Options{Keyspace: kv.DefaultKeyspaceName}).Load(t.Context(), rows))
		if n := keysIn(t, s, kv.DefaultKeyspaceName); n != sent {
			t.Errorf("%d keys are in, want %d", n, sent)
		}
	})
}
