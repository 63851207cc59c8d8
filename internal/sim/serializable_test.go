package sim

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/history"
)

func TestContendedTransactionsAcrossRangesAreStrictlySerializable(t *testing.T) {
	const wanted = 300
	c, client := stage(t, 2)
	for slot := 1; slot < history.GroupKeys; slot++ {
		client.Split(history.Key(0, slot))
		client.Lead(Key(history.Key(0, slot)), c.Nodes[slot%len(c.Nodes)].ID)
	}
	w := c.StartWorkload(Load{Clients: 2, Callers: 4, Groups: 1, TxnShare: 0.8, Think: 5 * time.Millisecond})
	c.RunUntil("enough transactions have committed across ranges", func() bool { return w.AcrossRanges >= wanted })
	w.Finish()
}
