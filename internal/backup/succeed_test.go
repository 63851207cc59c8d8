package backup

import (
	"io"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// addSalvaged writes what might be left of a cluster whose revisions ran some way ahead of this one's.
func (s site) addSalvaged(ahead time.Duration) kv.Revision {
	s.Helper()
	now, err := s.Now()
	must(s, err)
	dir, lock, err := claim(s.dir)
	must(s, err)
	defer lock.Close()
	header := Header{
		Number: dir.newest() + 1, ID: "id", Cluster: "lost", Revision: now + kv.Revision(ahead), Salvaged: true,
		Keyspaces: []Keyspace{{KeyspaceSpec: plain("orders")}},
	}
	must(s, dir.add(name{header.Number, Full}, func(to io.Writer) error {
		w, err := newWriter(to, header)
		must(s, err)
		must(s, w.record("orders", kv.Row{}, kv.Row{Key: "key"}))
		_, err = w.finish()
		return err
	}))
	return header.Revision
}

func TestRevisionsDoNotGoBackFromThoseOfALostCluster(t *testing.T) {
	s := newSite(t)
	s.addSalvaged(time.Hour)
	_, err := s.restore(RestoreOptions{})
	wantError(t, err, kv.Refused, "revisions would go back")

	last := s.addSalvaged(time.Second)
	_, err = s.restore(RestoreOptions{Keyspace: "orders"})
	must(t, err)
	if got := s.rows("orders")["key"].Revision; got <= last {
		t.Errorf("the key is at revision %d, and the lost cluster reached %d", got, last)
	}
	catalog, err := s.Refresh()
	if must(t, err); catalog.Settings.Replaces != "" {
		t.Errorf("one keyspace made the cluster replace %q", catalog.Settings.Replaces)
	}
	wantError(t, shared.Configure(t.Context(), "cluster.replaces", catalog.Cluster), kv.Invalid, "is this cluster")
}
