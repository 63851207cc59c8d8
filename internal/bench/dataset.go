package bench

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
)

// A key is a tag, a position, and filler up to its length, all in base 32.
const (
	digits         = "0123456789abcdefghijklmnopqrstuv"
	digitBits      = 5
	tagDigits      = 3
	positionDigits = 7
	minKeyBytes    = tagDigits + positionDigits

	// firstRising divides the positions. Loaded keys are evenly spaced below
	// it, with room for inserts between them, and rising keys lie above.
	firstRising = 1 << (positionDigits*digitBits - 1)

	// Fillers and values are windows onto random bytes, at this many offsets.
	// Those of values span far more than a compressor looks at.
	fillerOffsets = 1021
	valueOffsets  = 4 << 20

	maxLargeKeys = 16
)

// position is a key's place in the order of a data set.
type position uint64

// dataset makes keys and values. It is never modified.
type dataset struct {
	keys, keyBytes, valueBytes int
	// largeKeys is zero unless the workload has large values.
	largeKeys, largeBytes int
	// tag is a hash of those sizes. It keeps apart the data sets that
	// earlier runs left, whose rows would fail this one's checks.
	tag position
	// spacing is the distance between loaded keys.
	spacing position
	// step is coprime to keys, so that its multiples visit every slot.
	step   uint64
	filler string
	noise  []byte
}

func newDataset(c Config) *dataset {
	d := &dataset{
		keys: c.Keys, keyBytes: int(c.KeyBytes), valueBytes: int(c.ValueBytes),
		tag:     position(crc32.ChecksumIEEE(fmt.Appendln(nil, c.Keys, c.KeyBytes, c.ValueBytes))),
		spacing: firstRising / position(c.Keys),
		step:    goldenStep(c.Keys),
	}
	if c.HasLargeValues() {
		d.largeKeys, d.largeBytes = min(maxLargeKeys, d.keys), int(c.LargeBytes)
		d.tag = position(crc32.ChecksumIEEE(fmt.Appendln(nil, d.tag, c.LargeBytes)))
	}
	d.noise = make([]byte, valueOffsets+max(d.valueBytes, d.largeBytes))
	_, _ = rand.NewChaCha8([32]byte{}).Read(d.noise) // it never fails
	filler := make([]byte, fillerOffsets+d.keyBytes)
	for i := range filler {
		filler[i] = digits[int(d.noise[i])%len(digits)]
	}
	d.filler = string(filler)
	return d
}

// goldenStep returns a number coprime to n and near n/φ. However few of its
// multiples are taken, they are spread evenly modulo n.
func goldenStep(n int) uint64 {
	step := int64(float64(n) / math.Phi)
	for new(big.Int).GCD(nil, nil, big.NewInt(step), big.NewInt(int64(n))).Int64() != 1 {
		step++
	}
	return uint64(step)
}

// scatter permutes the slots, taking neighbours far apart.
func (d *dataset) scatter(slot int) int { return int(uint64(slot+1) * d.step % uint64(d.keys)) }

// loaded returns the position of a loaded key. Slots are numbered in key order.
func (d *dataset) loaded(slot int) position { return position(slot) * d.spacing }

// inserted returns the position of the nth key inserted among the loaded ones.
func (d *dataset) inserted(n uint64) position {
	lap, slot := n/uint64(d.keys), int(n%uint64(d.keys))
	return d.loaded(d.scatter(slot)) + 1 + position(lap)%(d.spacing-1)
}

// doomed is like inserted, for keys that will be deleted. It fills each gap from
// the other end, so that it leaves no holes among the keys of inserted.
func (d *dataset) doomed(n uint64) position {
	at := d.inserted(n)
	offset := at % d.spacing
	return at - offset + d.spacing - offset
}

// large returns the position of the nth large value, next to a loaded key.
func (d *dataset) large(n int) position { return d.inserted(uint64(n)) }

// rising returns the position of the nth key inserted after the loaded ones.
func (*dataset) rising(n uint64) position { return firstRising + position(n)%firstRising }

func (d *dataset) key(at position) string {
	var head [minKeyBytes]byte
	for i, rest := len(head)-1, d.tag<<(positionDigits*digitBits)|at; i >= 0; i, rest = i-1, rest>>digitBits {
		head[i] = digits[rest%position(len(digits))]
	}
	var key strings.Builder
	key.Grow(d.keyBytes)
	key.Write(head[:])
	key.WriteString(d.filler[at%fillerOffsets:][:d.keyBytes-minKeyBytes])
	return key.String()
}

// value returns incompressible bytes, which are shared.
func (d *dataset) value(random *rand.Rand, length int) []byte {
	return d.noise[random.IntN(valueOffsets):][:length:length]
}
