package route

import (
	"fmt"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

// The first partition gives one early row at a time, so the others' full pages must all wait for it.
func TestAGatherHoldsBoundedMemoryBehindASlowBranch(t *testing.T) {
	const partitions, rowBytes, earlyRows = 256, 4 << 10, 20
	id, value := kv.Hashed.ID(9), make([]byte, rowBytes)
	rangeEnd := func(key string) string { return id.PartitionKey(kv.PartitionOf(key)+1, "") }
	g := NewGather(Scan{Region: id.Across(partitions, "", ""), At: 1}, rangeEnd, partitions)
	given, held := make([]int, partitions), 0
	serve := func(request kv.Request) kv.Reply {
		p, page := kv.PartitionOf(request.Key), kv.Rows(nil)
		key, rows := func() string { return fmt.Sprintf("late/%06d/%03d", given[p], p) }, max(int(request.Branch.PageBytes)/rowBytes, 1)
		if p == 0 {
			key, rows = func() string { return fmt.Sprintf("early/%06d", given[p]) }, 1
		}
		for range rows {
			page = page.Add(kv.Row{Key: key(), Value: value, Revision: 1})
			given[p]++
		}
		held += rows * rowBytes
		return kv.Reply{Value: page, Resume: key()}
	}
	for given[0] < earlyRows {
		var replies []kv.Reply
		for _, request := range g.Next() {
			replies = append(replies, serve(request))
		}
		if g.Accept(replies); g.Err != nil || held > 2*gatherBytes {
			t.Fatalf("after %d early rows it holds %d bytes, with the error %v", given[0], held, g.Err)
		}
		page, _ := g.Take()
		for range page.All() {
			held -= rowBytes
		}
	}
}
