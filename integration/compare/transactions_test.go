package main

import (
	"bytes"
	"slices"
	"testing"

	"github.com/rangekv/rangekv/internal/bench"
)

func TestAnAuditPassesOnlyMoneyThatMovedAndKeptItsTotal(t *testing.T) {
	for balances, sound := range map[string]bool{"999 1001": true, "999 1000": false, "1000 1000": false, "2000": false, "2000 x": false} {
		if err := audit(bytes.Fields([]byte(balances)), 2); (err == nil) != sound {
			t.Errorf("%s: got %v", balances, err)
		}
	}
}

func TestBatchesShareNoKeyAndCrossRangesOnlyIfSpread(t *testing.T) {
	keys := numberedKeys(recordPrefix, bench.Config{Keys: 8 * batchKeys, KeyBytes: 10})
	for spread, want := range map[bool]int{false: 1, true: transactionRanges} {
		batches := dealBatches(keys, spread)
		if dealt := slices.Sorted(slices.Values(slices.Concat(batches...))); !slices.Equal(dealt, keys) {
			t.Errorf("spread=%v: the batches have %d keys, which are not the data set", spread, len(dealt))
		}
		for _, batch := range batches {
			ranges := map[int]bool{}
			for _, key := range batch {
				ranges[slices.Index(keys, key)*transactionRanges/len(keys)] = true
			}
			if len(batch) != batchKeys || len(ranges) != want {
				t.Errorf("spread=%v: a batch has %d keys in %d ranges", spread, len(batch), len(ranges))
			}
		}
	}
}
