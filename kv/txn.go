package kv

import (
	"fmt"
	"slices"
	"time"
)

// Step is one operation of a transaction.
type Step struct {
	Op Op
	// Stripes, unless zero, makes the value of an OpPut a counter with that many.
	Stripes uint8
	// Flags and Revision are an OpCheck's condition, as they are a write's.
	// Revision is also what an OpUnchanged was read at.
	Flags    Flags
	Revision Revision
	// Key is a stored key, or with End a span.
	Key, End string
	Value    []byte
	// Delta is what an OpIncr adds, or an OpPut's time to live or what Until returns.
	Delta int64
	// Sieve narrows a span.
	Sieve *Sieve
}

// Over returns a step that concerns a region.
func (s Step) Over(region Region) Step {
	s.Key, s.End, s.Sieve = region.Start, region.End, region.Sieve
	return s
}

// Region returns the keys that the step concerns.
func (s *Step) Region() Region { return Region{Span: s.Span(), Sieve: s.Sieve} }

// Span returns the bounds of the Region.
func (s *Step) Span() Span {
	if s.End == "" {
		return Span{Start: s.Key, End: s.Key + "\x00"}
	}
	return Span{Start: s.Key, End: s.End}
}

// Touches reports whether the step's bounds overlap a span.
func (s *Step) Touches(span Span) bool {
	if s.End == "" {
		return span.Contains(s.Key)
	}
	return span.Overlaps(s.Span())
}

// Within returns the part of the step that lies in a span, which it must touch.
func (s Step) Within(span Span) Step {
	if s.End != "" {
		s.Key, s.End = max(s.Key, span.Start), min(s.End, span.End)
	}
	return s
}

// Writes reports whether the step changes keys.
func (s *Step) Writes() bool { return s.Op.IsPlainWrite() || s.Op == OpErase }

// Size returns what the step counts towards MaxTxnBytes.
func (s *Step) Size() int {
	size := len(UserKey(s.Key)) + len(UserKey(s.End)) + len(s.Value)
	if s.Sieve != nil {
		size += len(s.Sieve.Low) + len(s.Sieve.High)
	}
	return size
}

// Blame names a step in an error. Conditions and operations are each counted from 1.
func Blame(steps []Step, i int, err error) error {
	kind, n, s := "operation", 0, &steps[i]
	if s.Op == OpCheck {
		kind = "condition"
	}
	for _, other := range steps[:i+1] {
		if (other.Op == OpCheck) == (s.Op == OpCheck) && other.Op != OpUnchanged {
			n++
		}
	}
	name := map[Op]string{OpGet: "get ", OpPut: "put ", OpDelete: "delete ", OpIncr: "incr ", OpErase: "delete from "}[s.Op]
	key, _ := s.Region().Bounds()
	return fmt.Errorf("%s %d (%s%.80q): %w", kind, n, name, key, err)
}

// TxnID names one attempt to commit a transaction across ranges.
type TxnID struct {
	Client ClientID
	Seq    uint64
}

// CommitWithin is how long after its first lock a transaction may still commit,
// and so how long an abort must be remembered.
const CommitWithin = Revision(30 * time.Second)

// Txn is a transaction, or the part of one that a request carries to a range.
type Txn struct {
	Steps []Step
	// Once, if it has a Client, is what all repeats of the transaction have in common.
	Once Origin
	// Holder is whose locks are no obstacle: the transaction's own, or a guard's.
	Holder TxnID

	// The rest is set if it crosses ranges.
	ID TxnID
	// Home is its first key. The range of that key decides it.
	Home string
	// Wait makes it wait for others' locks, which is safe only if it takes its own from the last key down.
	Wait bool
	// Locked, Deadline and ReadBytes go to Home: where it holds locks, the last
	// revision at which it may commit, and what its gets have read there.
	Locked    []Span
	Deadline  Revision
	ReadBytes int64
}

func (id TxnID) append(b []byte) []byte { return AppendUint(AppendUint(b, id.Client), id.Seq) }

func (d *Decoder) txnID() TxnID { return TxnID{Client: ClientID(d.Uint()), Seq: d.Uint()} }

// Append encodes the transaction.
func (t *Txn) Append(b []byte) []byte {
	const usualHeader, usualStep = 64, 16
	bytes := usualHeader + len(t.Home)
	for i := range t.Steps {
		bytes += usualStep + len(t.Steps[i].Key) + len(t.Steps[i].Value)
	}
	b = slices.Grow(b, bytes)
	b = t.ID.append(t.Holder.append(TxnID{t.Once.Client, t.Once.Seq}.append(b)))
	b = AppendInt(AppendUint(AppendBool(AppendBytes(b, t.Home), t.Wait), t.Deadline), t.ReadBytes)
	b = AppendCount(b, len(t.Locked))
	for _, span := range t.Locked {
		b = AppendBytes(AppendBytes(b, span.Start), span.End)
	}
	b = AppendCount(b, len(t.Steps))
	for i := range t.Steps {
		s := &t.Steps[i]
		b = AppendInt(AppendUint(AppendUint(AppendUint(AppendUint(b, s.Op), s.Stripes), s.Flags), s.Revision), s.Delta)
		b = s.Sieve.Append(AppendBytes(AppendBytes(AppendBytes(b, s.Key), s.End), s.Value))
	}
	return b
}

// DecodeTxn reads a transaction that shares the input's memory.
func DecodeTxn(b []byte) (*Txn, error) {
	d := NewDecoder(b)
	once := d.txnID()
	t := &Txn{
		Once: Origin{Client: once.Client, Seq: once.Seq}, Holder: d.txnID(), ID: d.txnID(),
		Home: d.Text(), Wait: d.Bool(), Deadline: Revision(d.Uint()), ReadBytes: d.Int(),
	}
	for n := d.Count(); n > 0 && !d.failed; n-- {
		if t.Locked = append(t.Locked, Span{Start: d.Text(), End: d.Text()}); !t.Locked[len(t.Locked)-1].wellFormed() {
			d.Fail()
		}
	}
	n := d.Count()
	for t.Steps = make([]Step, 0, min(n, len(b)/8)); n > 0 && !d.failed; n-- {
		t.Steps = append(t.Steps, Step{
			Op: Op(d.Uint()), Stripes: uint8(d.Uint()), Flags: Flags(d.Uint()), Revision: Revision(d.Uint()), Delta: d.Int(),
			Key: d.Text(), End: d.Text(), Value: d.Bytes(), Sieve: d.Sieve(),
		})
	}
	return t, d.Finish()
}
