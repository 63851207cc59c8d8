package rangestore

import (
	"hash/maphash"
	"math/bits"
)

// rowTable finds a buffer's rows by key. Unlike a map, it lets Prefetch tell where a
// key will be looked for. Its length is a power of two, and it is at most half full.
type rowTable []rowSlot

type rowSlot struct {
	hash uint64
	row  *row
}

// rowSeed keeps users from choosing keys that collide. Nothing can observe it.
var rowSeed = maphash.MakeSeed()

func rowHash(key string) uint64 { return maphash.String(rowSeed, key) }

func newRowTable(rows int) rowTable { return make(rowTable, 2<<bits.Len(uint(rows))) }

func (t rowTable) at(hash uint64) *rowSlot { return &t[hash&uint64(len(t)-1)] }

// find returns the slot of a key's row, or else the empty one where that belongs.
func (t rowTable) find(hash uint64, key string) *rowSlot {
	for i := hash; ; i++ {
		if slot := t.at(i); slot.row == nil || slot.hash == hash && slot.row.key == key {
			return slot
		}
	}
}

// withRoom returns the table, or a larger one if it could not take another row.
func (t rowTable) withRoom(rows int) rowTable {
	if 2*rows < len(t) {
		return t
	}
	larger := newRowTable(rows)
	for _, slot := range t {
		if slot.row != nil {
			*larger.find(slot.hash, "") = slot // no key is empty
		}
	}
	return larger
}
