package client_test

import (
	"bytes"
	"fmt"
	"sync"
	"testing"

	"github.com/rangekv/rangekv/client"
)

// scribble overwrites a slice, and whatever an append to it would.
func scribble(value []byte) { clear(value[:cap(value)]) }

func TestArgumentsAndResultsBelongToTheCaller(t *testing.T) {
	const callers, rounds = 32, 20
	c := fresh(t)
	// Concurrent requests share frames, and so could share memory.
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			key := fmt.Sprint("key", caller)
			value := func(round int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%d.%d ", caller, round), 1+caller*100) }
			var kept [rounds]client.Item
			for round := range rounds {
				argument := value(round)
				_, err := c.Put(t.Context(), key, argument)
				scribble(argument)
				if err == nil {
					kept[round], err = c.Get(t.Context(), key)
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
			for round, item := range kept {
				if !bytes.Equal(item.Value, value(round)) {
					t.Errorf("%s, as read in round %d, is now %.40q", key, round, item.Value)
				}
				scribble(item.Value)
			}
		})
	}
	group.Wait()
}

func TestScannedItemsBelongToTheCaller(t *testing.T) {
	c := fresh(t, "c")
	keys := []string{"a", "b", "c", "d"}
	for _, key := range keys {
		put(t, c, key, "value of "+key)
	}
	var items []client.Item
	for item, err := range c.Scan(t.Context(), client.Span{}) {
		must(t, err)
		if string(item.Value) != "value of "+item.Key {
			t.Errorf("got %q=%q", item.Key, item.Value)
		}
		items = append(items, item)
		scribble(item.Value)
	}
	for i, key := range keys {
		if items[i].Key != key {
			t.Errorf("key %q became %q", key, items[i].Key)
		}
		wantValue(t, c, key, "value of "+key)
	}
}
