package sim

import (
	"bytes"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// mirrorPause keeps a mirror from taking most of a run's events.
const mirrorPause = 200 * time.Millisecond

// mirror keeps a copy of a keyspace by a scan and then a watch. It fails the
// test if an event is out of order, or if the copy differs from a later scan.
type mirror struct {
	team
	rows    map[string]kv.Row
	through kv.Revision
}

const mirrorCompared = "mirror compared"

func startMirror(t team) *mirror {
	m := &mirror{team: t}
	t.cluster.NewClient().Spawn(func(c access.Caller) {
		for m.rest(c) {
			m.follow(c)
		}
	})
	return m
}

func (m *mirror) rest(c access.Caller) bool {
	return c.Pause(m.cluster.Between(0, mirrorPause)) && !m.stopped
}

func (m *mirror) follow(c access.Caller) {
	listing := m.everything()
	listing.Stamped = true
	rows, at, err := collect(c.Scan(listing))
	if !m.succeeded("mirror loaded", err) {
		return
	}
	m.rows, m.through = map[string]kv.Row{}, at
	for _, row := range rows {
		m.rows[row.Key] = row
	}
	for batch, err := range c.Watch(m.keyspace, kv.Selection{}, at) {
		if !m.succeeded("batch watched", err) {
			return
		}
		if m.take(batch); m.cluster.happens(0.25) {
			m.compare(c)
		}
		if !m.rest(c) {
			return
		}
	}
}

func (m *mirror) take(batch watch.Batch) {
	c, last := m.cluster, m.through+1
	for _, change := range batch.Changes {
		old, exists := m.rows[change.Key]
		switch {
		case change.Revision < last || change.Revision > batch.Through || change.Revision <= old.Revision:
			c.Failf("the change of %q at %d is out of order, after %d and before %d", change.Key, change.Revision, last, batch.Through)
		case change.Deleted && !exists:
			c.Failf("%q was deleted at %d, but its put was never told", change.Key, change.Revision)
		case change.Deleted && strings.Contains(change.Key, leaseMark) && time.Duration(change.Revision-old.Revision) < leaseTTL:
			c.Failf("%q expired %v after its put", change.Key, time.Duration(change.Revision-old.Revision))
		}
		if m.rows[change.Key], last = change.Row, change.Revision; change.Deleted {
			delete(m.rows, change.Key)
		}
	}
	m.through = batch.Through
	m.counts["change watched"] += len(batch.Changes)
}

func (m *mirror) compare(c access.Caller) {
	listing := m.everything()
	listing.At = m.through
	rows, _, err := collect(c.Scan(listing))
	if !m.succeeded(mirrorCompared, err) {
		return
	}
	for _, row := range rows {
		if own := m.rows[row.Key]; own.Revision != row.Revision || !bytes.Equal(own.Value, row.Value) {
			m.cluster.Failf("at %d a scan has %q as %.20q from %d, but the watch has %.20q from %d", m.through, row.Key, row.Value, row.Revision, own.Value, own.Revision)
		}
	}
	if len(rows) != len(m.rows) {
		m.cluster.Failf("at %d a scan has %d keys, but the watch has %d", m.through, len(rows), len(m.rows))
	}
}

// finish waits for one more comparison that begins after the call, and stops the mirror.
func (m *mirror) finish() {
	m.cluster.t.Helper()
	wanted := m.counts[mirrorCompared] + 2
	m.cluster.RunUntil("the mirror has been compared", func() bool { return m.counts[mirrorCompared] >= wanted })
	m.Stop()
}
