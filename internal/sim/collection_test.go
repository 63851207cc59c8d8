package sim

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
)

// age moves cluster time on, and leaves time for what that makes due.
func (c *Cluster) age(by time.Duration) {
	c.skewClocks(by)
	c.Run(3 * time.Second)
}

func TestCollectionLeavesOnlyTheNewestLiveVersions(t *testing.T) {
	c, client := stage(t, 1)
	client.Put("deleted-key", "deleted-value")
	client.Do(kv.Request{Op: kv.OpDelete, Key: Key("deleted-key")})
	client.Put(key, "replaced-value")
	client.Put(key, "newest-value")
	wantStored := func(want bool) {
		t.Helper()
		for _, n := range c.Nodes {
			view := n.Store.Checkpointed()
			dump, _ := view.Dump(userRange, kv.DefaultKeyspace.Span("", "")).Next(1 << 20)
			retries := len(maps.Collect(view.Retries(userRange)))
			view.Close()
			for _, text := range []string{"deleted-key", "deleted-value", "replaced-value"} {
				expect(c, text+" is stored", bytes.Contains(dump, []byte(text)), want)
			}
			expect(c, "retry records are stored", retries > 0, want)
		}
	}
	c.age(4 * time.Minute)
	wantStored(true)
	c.age(10 * time.Minute)
	wantStored(false)
	expect(c, "the value", client.Get(key), "newest-value")
	c.CheckSettled()
}

func TestAReadThatCollectionOvertakesFailsAsTooOld(t *testing.T) {
	c, client := stage(t, 3)
	at := client.revision()
	client.Put(key, "new")
	c.Node(1).Stall(host.ReadLane)
	read := c.Node(1).Ask(scanAt(at))
	c.age(time.Hour)
	c.Node(1).Unstall()
	c.wantCode(read.Wait(), kv.HistoryGone)
}

func TestAPinHoldsCollectionBackUntilItRunsOut(t *testing.T) {
	c, client := stage(t, 3)
	at := client.revision()
	pin := kv.Request{Op: kv.OpPin, Value: kv.JSON(kv.Pin{ID: 7, Revision: at})}
	client.Do(pin)
	client.Put(key, "new")
	client.Lead(systemKey, 2)
	for range 2 {
		c.age(time.Hour)
		c.Run(kv.PinLife / 2)
		expect(c, "the pinned value", string(client.Do(getAt(at)).Value), "old")
		client.Do(pin)
	}
	c.Run(kv.PinLife + 3*time.Second)
	c.wantCode(client.Start(getAt(at)).Wait(), kv.HistoryGone)
}

func TestASnapshotLastsUntilItsEndWhoeverLeadsTheSystemRange(t *testing.T) {
	c, client := stage(t, 3)
	at := client.revision()
	keep := func(pin kv.Pin) kv.Reply { return client.Start(kv.Request{Op: kv.OpPin, Value: kv.JSON(pin)}).Wait() }
	c.wantCode(keep(kv.Pin{ID: 7, Revision: at, Until: at + kv.Revision(time.Hour)}), kv.OK)
	client.Put(key, "new")
	renewal := kv.Pin{ID: 7, Until: at + kv.Revision(3*time.Hour)}
	expect(c, "the renewed revision", keep(renewal).Revision, at)
	client.Lead(systemKey, 2)
	c.Run(kv.PinLife)
	c.age(2 * time.Hour)
	expect(c, "the pinned value", string(client.Do(getAt(at)).Value), "old")
	client.Lead(systemKey, 1)
	c.age(time.Hour)
	c.wantCode(client.Start(getAt(at)).Wait(), kv.HistoryGone)
	c.wantCode(keep(renewal), kv.NotFound)
}
