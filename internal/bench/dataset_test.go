package bench

import (
	"bytes"
	"compress/flate"
	"math/rand/v2"
	"slices"
	"testing"
)

func datasetOf(keys int, keyBytes, valueBytes Bytes) *dataset {
	return newDataset(Config{Keys: keys, KeyBytes: keyBytes, ValueBytes: valueBytes})
}

func TestKeysHaveTheirLengthAndOrder(t *testing.T) {
	for _, size := range []Bytes{minKeyBytes, 24, 8 << 10} {
		for _, keys := range []int{2, 1000, maxKeys} {
			d := datasetOf(keys, size, 0)
			last := ""
			for _, at := range []position{0, 1, d.loaded(keys - 1), d.rising(0), d.rising(1), d.rising(firstRising - 1)} {
				key := d.key(at)
				if len(key) != int(size) || key <= last {
					t.Errorf("%d keys of %d bytes: %.20q (%d bytes) follows %.20q", keys, size, key, len(key), last)
				}
				last = key
			}
		}
	}
}

func TestScatterIsAPermutation(t *testing.T) {
	for _, keys := range []int{1, 2, 3, 10, 360, 1024, 100_000} {
		d, seen := datasetOf(keys, 24, 0), make([]bool, keys)
		for slot := range keys {
			seen[d.scatter(slot)] = true
		}
		if missing := slices.Index(seen, false); missing >= 0 {
			t.Errorf("of %d slots, none goes to %d", keys, missing)
		}
	}
}

func TestInsertedKeysAreNewAndAmongTheLoaded(t *testing.T) {
	d, seen := datasetOf(100, 24, 0), map[position]bool{}
	for slot := range d.keys {
		seen[d.loaded(slot)] = true
	}
	for n := range uint64(1000) {
		at := d.inserted(n)
		if seen[at] || at >= d.loaded(d.keys) {
			t.Fatalf("insert %d is at %d, which is taken or past the last slot", n, at)
		}
		seen[at] = true
	}
}

func TestValuesDoNotCompress(t *testing.T) {
	const values, size = 1000, 256
	d, random := datasetOf(1, 24, size), rand.New(rand.NewPCG(1, 2))
	var compressed bytes.Buffer
	w, err := flate.NewWriter(&compressed, flate.BestCompression)
	if err != nil {
		t.Fatal(err)
	}
	for range values {
		if _, err := w.Write(d.value(random, d.valueBytes)); err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	if compressed.Len() < values*size*98/100 {
		t.Errorf("%d bytes of values compress to %d", values*size, compressed.Len())
	}
}
