package client_test

import (
	"bytes"
	"fmt"
	"strconv"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/kv"
)

// largestTransaction returns the items, in key order, of puts that are at both limits at once.
func largestTransaction() []client.Item {
	items := make([]client.Item, kv.MaxTxnSteps)
	for i := range items {
		key, size := fmt.Sprintf("%06d", i), kv.MaxTxnBytes/len(items)
		if i < kv.MaxTxnBytes%len(items) {
			size++
		}
		items[i] = client.Item{Key: key, Value: bytes.Repeat([]byte{byte(i)}, size-len(key))}
	}
	return items
}

func putsOf(items []client.Item) []client.Op {
	puts := make([]client.Op, len(items))
	for i, item := range items {
		puts[i] = client.Put(item.Key, item.Value)
	}
	return puts
}

func TestATransactionJustOverALimitIsRefused(t *testing.T) {
	c, items := fresh(t, "050000"), largestTransaction()
	items[0].Value = append(items[0].Value, 0)
	wantError(t, errOf(c.Apply(t.Context(), putsOf(items)...)), client.ErrTooLarge, "16777217 bytes", "16 MiB")

	for i := range items {
		items[i].Value = nil
	}
	tooMany := append(putsOf(items), client.Put("last", nil))
	wantError(t, errOf(c.Apply(t.Context(), tooMany...)), client.ErrTooLarge, "100001 operations", "limit is 100000")
	wantAll(t, c, "")
}

// Its revision is also more than a watcher holds at once.
func TestATransactionAtTheLimitsCommitsAcrossRangesAndIsWatchedWhole(t *testing.T) {
	c, items := fresh(t, "030000", "060000"), largestTransaction()
	next := watcher(t, c, client.Span{}, client.After(put(t, c, "before", "")))
	result, err := c.Apply(t.Context(), putsOf(items)...)
	must(t, err)
	put(t, c, "after", "1")

	matches := func(got client.Item, i int) bool {
		return got.Key == items[i].Key && bytes.Equal(got.Value, items[i].Value) && got.Revision == result.Revision
	}
	scanned := 0
	for item, err := range c.Scan(t.Context(), client.Span{End: "a"}) {
		if err != nil || scanned == len(items) || !matches(item, scanned) {
			t.Fatalf("item %d of the scan is %q at %d, %v; the commit was at %d", scanned, item.Key, item.Revision, err, result.Revision)
		}
		scanned++
	}
	if scanned != len(items) {
		t.Fatalf("the scan has %d items, want %d", scanned, len(items))
	}
	told := make([]bool, len(items))
	for n := range items {
		event := next()
		i, err := strconv.Atoi(event.Key)
		if err != nil || told[i] || !matches(event.Item, i) || event.More != (n < len(items)-1) {
			t.Fatalf("event %d is %q at %d, with More=%v; the commit was at %d", n, event.Key, event.Revision, event.More, result.Revision)
		}
		told[i] = true
	}
	wantEvents(t, next, "after=1")
}
