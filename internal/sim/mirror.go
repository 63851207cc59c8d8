package sim

import (
	"bytes"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// mirrorPause keeps a mirror from taking most of a run's events.
const mirrorPause = 200 * time.Millisecond

var everything = kv.DefaultKeyspace.Span("", "")

// Mirror keeps a copy of the default keyspace by a scan and then a watch. It fails
// the test if an event is out of order, or if the copy differs from a later scan.
type Mirror struct {
	client  *Client
	rows    map[string]kv.Row
	through kv.Revision
	// events counts what it has been told, and compared the scans that agreed.
	events, compared int
	stopped          bool
}

// StartMirror starts a mirror.
func (c *Cluster) StartMirror() *Mirror {
	m := &Mirror{client: c.NewClient()}
	m.load()
	return m
}

func (m *Mirror) later(action func()) {
	if c := m.client.cluster; !m.stopped {
		c.After(c.Between(0, mirrorPause), action)
	}
}

func (m *Mirror) load() {
	m.client.GoScan(route.Scan{Span: everything, Stamped: true}, func(rows []kv.Row, reply kv.Reply) {
		if reply.Code != kv.OK {
			m.later(m.load)
			return
		}
		m.rows, m.through = map[string]kv.Row{}, reply.Revision
		for _, row := range rows {
			m.rows[row.Key] = row
		}
		m.follow(watch.New(everything, m.through, m.client.router.RangeEnd))
	})
}

func (m *Mirror) follow(w *watch.Watcher) {
	again := func() { m.later(func() { m.follow(w) }) }
	m.client.Perform(w, func() {
		switch {
		case w.Err == nil:
			if m.take(w.Take()); m.client.cluster.happens(0.25) {
				m.compare(again)
			} else {
				again()
			}
		case kv.CodeOf(w.Err) != kv.HistoryGone && w.Retry():
			again()
		default:
			m.later(m.load)
		}
	})
}

func (m *Mirror) take(batch watch.Batch) {
	c, last := m.client.cluster, m.through+1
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
	m.through, m.events = batch.Through, m.events+len(batch.Changes)
}

func (m *Mirror) compare(done func()) {
	m.client.GoScan(route.Scan{Span: everything, At: m.through}, func(rows []kv.Row, reply kv.Reply) {
		if c := m.client.cluster; reply.Code == kv.OK {
			for _, row := range rows {
				if own := m.rows[row.Key]; own.Revision != row.Revision || !bytes.Equal(own.Value, row.Value) {
					c.Failf("at %d a scan has %q from %d, but the watch has it from %d", m.through, row.Key, row.Revision, own.Revision)
				}
			}
			if m.compared++; len(rows) != len(m.rows) {
				c.Failf("at %d a scan has %d keys, but the watch has %d", m.through, len(rows), len(m.rows))
			}
		}
		done()
	})
}

// Finish waits for one more comparison that begins after the call, stops the mirror, and adds to the counts.
func (m *Mirror) Finish(counts map[string]int) {
	c, wanted := m.client.cluster, m.compared+2
	c.t.Helper()
	c.RunUntil("the mirror has been compared", func() bool { return m.compared >= wanted })
	m.stopped = true
	counts["change watched"] += m.events
	counts["mirror compared"] += m.compared
}
