package trial

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// sampleBytes bounds a sample's memory, of which each key takes entryBytes more than its length.
	sampleBytes = 8 << 20
	entryBytes  = 48
)

// sampled is a key, with all that it stands for.
type sampled struct {
	key string
	amount
}

// sample draws keys in proportion to their bytes, so that it misses no large
// one. It has every key until it first fills.
type sample struct {
	entries []sampled
	used    int
	// threshold is the least that an entry stands for, in bytes.
	threshold float64
	rand      *rand.Rand
}

func (s *sample) add(key string, a amount) {
	if s.keeps(&a) {
		s.entries, s.used = append(s.entries, sampled{key: strings.Clone(key), amount: a}), s.used+len(key)+entryBytes
	}
	for s.used > sampleBytes {
		all := s.entries
		s.entries, s.used, s.threshold = s.entries[:0], 0, max(2*s.threshold, 1)
		for _, e := range all {
			if s.keeps(&e.amount) {
				s.entries, s.used = append(s.entries, e), s.used+len(e.key)+entryBytes
			}
		}
		clear(all[len(s.entries):])
	}
}

// keeps draws an amount, and if it is kept has it stand for those that are not.
func (s *sample) keeps(a *amount) bool {
	if a.bytes >= s.threshold {
		return true
	}
	chance := a.bytes / s.threshold
	*a = amount{keys: a.keys / chance, bytes: s.threshold, work: a.work / chance}
	return s.rand.Float64() < chance
}

func (s *sample) sorted() []sampled {
	slices.SortFunc(s.entries, func(a, b sampled) int { return cmp.Compare(a.key, b.key) })
	return s.entries
}
