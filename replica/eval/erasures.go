package eval

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

const (
	// maxErasures bounds those that a range has yet to sweep. A further one waits.
	maxErasures = 256
	// One Sweep or Reindex looks at this many keys, or bytes, so that writes behind it wait little.
	sweptKeys  = 1024
	sweptBytes = 4 << 20
)

// Erasure is the deletion of a span. It takes effect at once, by hiding the keys
// from readers. Sweep entries then turn it into ordinary deletes at its revision.
type Erasure struct {
	kv.Region
	// Revision is when it happened or, if Txn is set, when that locked the span to do it.
	Revision kv.Revision
	Txn      kv.TxnID
}

// Erasures are those of one range. The list is replaced and never modified.
type Erasures []Erasure

func (e *Erasure) locked() bool { return e.Txn != kv.TxnID{} }

// erasedAt returns the revision at which a version was erased, or zero.
func (es Erasures) erasedAt(key string, version rangestore.Version) (at kv.Revision) {
	for i := range es {
		if e := &es[i]; version.Live() && !e.locked() && version.Revision < e.Revision && e.Contains(key) {
			at = oldest(at, e.Revision)
		}
	}
	return at
}

// Mask returns a version as a read at a revision, or with zero the newest, is to see it.
func (es Erasures) Mask(key string, version rangestore.Version, at kv.Revision) rangestore.Version {
	if erased := es.erasedAt(key, version); erased != 0 && (at == 0 || erased <= at) {
		return rangestore.Version{Revision: erased, Deleted: true, Lock: version.Lock}
	}
	return version
}

// undecided reports whether a read of a span must wait to learn if it is erased.
func (es Erasures) undecided(read *kv.Request) bool {
	return slices.ContainsFunc(es, func(e Erasure) bool { return e.locked() && blocks(e.Revision, read.Revision) && read.Touches(e.Span) })
}

// blocks reports whether a lock, unless zero, is of a transaction that may commit at or before a read.
func blocks(lock, read kv.Revision) bool { return lock != 0 && (read == 0 || lock <= read) }

// Sweepable reports whether there is anything for a Sweep to do.
func (es Erasures) Sweepable() bool {
	return slices.ContainsFunc(es, func(e Erasure) bool { return !e.locked() })
}

func (es Erasures) within(span kv.Span) (kept Erasures) {
	for _, e := range es {
		if e.Span = e.Intersect(span); !e.Empty() {
			kept = append(kept, e)
		}
	}
	return kept
}

func (es Erasures) append(b []byte) []byte {
	b = kv.AppendCount(b, len(es))
	for _, e := range es {
		b = kv.AppendUint(e.Sieve.Append(kv.AppendBytes(kv.AppendBytes(b, e.Start), e.End)), e.Revision)
		b = kv.AppendUint(kv.AppendUint(b, e.Txn.Client), e.Txn.Seq)
	}
	return b
}

func decodeErasures(d *kv.Decoder) (es Erasures) {
	for n := d.Count(); n > 0 && !d.Failed(); n-- {
		es = append(es, Erasure{
			Start: d.OwnedText(), End: d.OwnedText(), Sieve: d.Sieve(), Revision: kv.Revision(d.Uint()),
			Txn: kv.TxnID{Client: kv.ClientID(d.Uint()), Seq: d.Uint()},
		})
	}
	return es
}

// sweep deletes some of the keys of the first erasure. The batch must be empty.
func (m *Machine) sweep(batch *rangestore.Batch) {
	i := slices.IndexFunc(m.state.Erasures, func(e Erasure) bool { return !e.locked() })
	if i < 0 {
		return
	}
	start := visitSome(batch, m.state.Erasures[i].Region, func(key string, _ rangestore.Version) { m.current(batch, key, 0) })
	erasures := slices.Clone(m.state.Erasures)
	erasures[i].Start = start
	m.state.Erasures = erasures.within(m.state.Descriptor.Span)
}

// visitSome visits the first rows of a region, as of the batch's last commit, and returns where the rest start.
func visitSome(batch *rangestore.Batch, region kv.Region, visit func(string, rangestore.Version)) (rest string) {
	view := batch.Store().Rows()
	defer view.Close()
	keys, bytes := 0, 0
	for key, version := range view.Newest(region) {
		if version.Revision == 0 {
			continue // whether the engine still has such a row differs between replicas
		}
		if keys == sweptKeys || bytes >= sweptBytes {
			return string(key)
		}
		keys, bytes = keys+1, bytes+len(version.Value)
		visit(string(key), version)
	}
	return region.End
}
