package kv

import (
	"cmp"
	"time"
)

// Limits on what users send.
const (
	MaxKeyBytes   = 8 << 10
	MaxValueBytes = 8 << 20
	// MaxTxnBytes bounds a transaction's keys and values, and again what its gets return.
	MaxTxnBytes = 16 << 20
	// MaxEncodedTxnBytes bounds all that is sent for it.
	MaxEncodedTxnBytes = MaxTxnBytes * 3 / 2
	MaxTxnSteps        = 100_000
	MaxTxnErasures     = 64
	// MaxTxnSpans bounds the spans that it reads and deletes, each of which every other step is checked against.
	MaxTxnSpans = 1024
	MinTTL      = time.Millisecond
	MaxTTL      = 10 * 365 * 24 * time.Hour
)

// CheckTTL refuses a time to live that breaks the limits.
func CheckTTL(ttl time.Duration) error {
	if ttl < MinTTL || ttl > MaxTTL {
		return Errorf(Invalid, "the TTL is %v: give one from 1ms to 87600h (ten years)", ttl)
	}
	return nil
}

// CheckKeySize refuses a user key of n bytes if it breaks the limits.
func CheckKeySize(n int) error {
	if n == 0 {
		return Errorf(Invalid, "the key is empty: a key is 1 to %d bytes", MaxKeyBytes)
	}
	if n > MaxKeyBytes {
		return Errorf(TooLarge, "the key is %d bytes: the limit is %d (8 KiB)", n, MaxKeyBytes)
	}
	return nil
}

// CheckValueSize refuses a value of n bytes if it breaks the limit.
func CheckValueSize(n int64) error {
	if n > MaxValueBytes {
		return Errorf(TooLarge, "the value is %d bytes: the limit is %d (8 MiB)", n, MaxValueBytes)
	}
	return nil
}

// Check refuses a request that no range could serve. Both ends call it.
func (r *Request) Check() error {
	if r.Op.Internal() {
		return Errorf(Invalid, "operation %d is only for nodes", r.Op)
	}
	if r.Op.Target() != ToRange {
		return nil
	}
	if r.Op.IsWrite() && !r.Op.IsPlainWrite() {
		_, err := r.openTxn()
		return err
	}
	return r.checkKeys()
}

func (r *Request) checkKeys() error {
	if len(r.Key) < keyspacePrefixBytes {
		return Errorf(Invalid, "the key names no keyspace")
	}
	if r.Op == OpLead || r.Op == OpChecksum || r.Op == OpMove || r.Op == OpMerge || r.Op == OpCancel {
		return nil // Key is the start of a range, the system range included
	}
	keyspace, keyBytes := KeyspaceOf(r.Key), len(UserKey(r.Key))
	switch {
	case r.Op == OpLocate && keyBytes <= keyspace.maxKeyBytes()+1:
		return nil // it may be of a span's start
	case keyspace == SystemKeyspace:
		return Errorf(Invalid, "the keyspace %q is reserved for the cluster's own records", SystemKeyspaceName)
	case r.Op == OpScan && len(r.Value) > 0 && (len(r.Value) > MaxKeyBytes || r.Delta < 0):
		return Errorf(Invalid, "the delimiter is %d bytes: give 1 to %d", len(r.Value), MaxKeyBytes)
	case r.Op == OpScan, r.Op == OpChanges, r.Op == OpAwait, r.Op == OpQuery:
		return r.checkScan()
	case r.Op == OpSchema, r.Op == OpVouch:
		return nil
	case r.Op == OpPut && r.Delta > 0 && CheckTTL(time.Duration(r.Delta)) != nil:
		return CheckTTL(time.Duration(r.Delta))
	case keyBytes == 0 || keyBytes > keyspace.maxKeyBytes():
		return CheckKeySize(keyBytes)
	}
	return CheckValueSize(int64(len(r.Value)))
}

func (id KeyspaceID) maxKeyBytes() int {
	if id.Class() == GlobalIndex {
		return maxEntryBytes
	}
	return MaxKeyBytes
}

func (r *Request) checkScan() error {
	keyspace := KeyspaceOf(r.Key)
	switch {
	case !r.Span().wellFormed():
		return Errorf(Invalid, "the end of the span names no keyspace")
	case r.Limit < 0:
		return Errorf(Invalid, "the limit is %d: it cannot be negative", r.Limit)
	case r.Op == OpQuery && (r.Sieve == nil || r.Branch == nil || r.Revision == 0 || len(r.Value) > maxFieldBytes),
		r.Op == OpScan && (r.Branch != nil) != (r.Sieve != nil), r.Branch != nil && r.Revision == 0,
		r.Op != OpQuery && r.Sieve != nil && !keyspace.Class().Partitioned():
		return Errorf(Invalid, "the read is malformed")
	case r.Op == OpQuery:
		return checkBounds(r.Sieve.Low, r.Sieve.High, maxEntryBytes)
	case r.Sieve != nil:
		return checkBounds(r.Sieve.Low, r.Sieve.High, MaxKeyBytes)
	case r.Key > r.End:
		return errBackwards(UserKey(r.Key), UserKey(r.End))
	}
	return cmp.Or(checkBounds(UserKey(r.Key), "", keyspace.maxKeyBytes()), checkBounds("", UserKey(r.End), keyspace.maxKeyBytes()))
}

// checkBounds allows one byte over the limit: that is how a scan resumes after the longest key.
func checkBounds(start, end string, limit int) error {
	switch {
	case len(start) > limit+1:
		return Errorf(TooLarge, "the start of the span is %d bytes: the limit is %d (8 KiB)", len(start), MaxKeyBytes)
	case len(end) > limit+1:
		return Errorf(TooLarge, "the end of the span is %d bytes: the limit is %d (8 KiB)", len(end), MaxKeyBytes)
	case end != "" && start > end:
		return errBackwards(start, end)
	}
	return nil
}

func errBackwards(start, end string) error {
	return Errorf(Invalid, "the span starts at %.80q, after its end %.80q", start, end)
}

// Check refuses a transaction that is malformed or too large, and names the step at fault.
func (t *Txn) Check() error {
	bytes, erasures := 0, 0
	for i := range t.Steps {
		step := &t.Steps[i]
		err := step.check()
		if bytes += step.Size(); step.Op == OpErase {
			erasures++
		}
		if err == nil && erasures > MaxTxnErasures {
			err = Errorf(TooLarge, "a transaction may delete at most %d spans", MaxTxnErasures)
		}
		if err != nil {
			return Blame(t.Steps, i, err)
		}
	}
	return CheckTxnSize(bytes, len(t.Steps))
}

// CheckTxnSize refuses a transaction that breaks the limits.
func CheckTxnSize(bytes, steps int) error {
	if steps > MaxTxnSteps {
		return Errorf(TooLarge, "the transaction has %d operations: the limit is %d", steps, MaxTxnSteps)
	}
	if bytes > MaxTxnBytes {
		return Errorf(TooLarge, "the transaction is %d bytes: the limit is %d (16 MiB)", bytes, MaxTxnBytes)
	}
	return nil
}

func (s *Step) check() error {
	as := Request{Op: s.Op, Key: s.Key, End: s.End, Value: s.Value, Delta: s.Delta}
	switch spans := s.Op == OpUnchanged || s.Op == OpGuard; {
	case s.Op == OpErase || spans && s.End != "":
		as = Request{Op: OpChanges, Key: s.Key, End: s.End, Sieve: s.Sieve}
	case s.End != "" || s.Sieve != nil || s.Stripes > MaxStripes || !spans && !s.Op.IsPlainWrite() && s.Op != OpGet && s.Op != OpCheck && s.Op != OpCover:
		return Errorf(Invalid, "unknown operation %d", s.Op)
	}
	return as.checkKeys()
}

// openTxn decodes and checks the part of a transaction that a request carries.
func (r *Request) openTxn() (*Txn, error) {
	t, err := DecodeTxn(r.Value)
	if err != nil || !r.Span().wellFormed() || r.Span().Empty() || KeyspaceOf(r.Key) == SystemKeyspace || len(r.Value) > MaxEncodedTxnBytes ||
		r.Op == OpPrepare && len(t.Steps) == 0 ||
		(r.Op == OpPrepare || len(t.Locked) > 0) && (t.ID == TxnID{} || len(t.Home) < keyspacePrefixBytes || KeyspaceOf(t.Home) == SystemKeyspace) {
		return nil, Errorf(Invalid, "the transaction is malformed")
	}
	spans := 0
	for i := range t.Steps {
		step := &t.Steps[i]
		if step.End != "" {
			if spans++; spans > MaxTxnSpans {
				return nil, Errorf(TooLarge, "a transaction may concern at most %d spans", MaxTxnSpans)
			}
		}
		if err := step.check(); err != nil {
			return nil, Blame(t.Steps, i, err)
		}
		if !step.Touches(r.Span()) || step.Key < r.Key || step.End > r.End {
			return nil, Errorf(Invalid, "the transaction has a key outside its request's span")
		}
	}
	return t, nil
}
