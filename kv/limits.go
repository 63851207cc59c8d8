package kv

// Limits on what users send.
const (
	MaxKeyBytes   = 8 << 10
	MaxValueBytes = 8 << 20
)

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
	if len(r.Key) < keyspacePrefixBytes {
		return Errorf(Invalid, "the key names no keyspace")
	}
	if r.Op == OpLead || r.Op == OpChecksum || r.Op == OpMove || r.Op == OpMerge || r.Op == OpCancel {
		return nil // Key is the start of a range, the system range included
	}
	if KeyspaceOf(r.Key) == SystemKeyspace && r.Op != OpLocate {
		return Errorf(Invalid, "the keyspace %q is reserved for the cluster's own records", SystemKeyspaceName)
	}
	if r.Op == OpScan {
		return r.checkScan()
	}
	if err := CheckKeySize(len(UserKey(r.Key))); err != nil {
		return err
	}
	return CheckValueSize(int64(len(r.Value)))
}

func (r *Request) checkScan() error {
	if !r.Span().wellFormed() {
		return Errorf(Invalid, "the end of the span names no keyspace")
	}
	// One byte over is allowed: it is how a scan resumes after the longest key.
	if n := len(UserKey(r.Key)); n > MaxKeyBytes+1 {
		return Errorf(TooLarge, "the start of the span is %d bytes: the limit is %d (8 KiB)", n, MaxKeyBytes)
	}
	if n := len(UserKey(r.End)); n > MaxKeyBytes+1 {
		return Errorf(TooLarge, "the end of the span is %d bytes: the limit is %d (8 KiB)", n, MaxKeyBytes)
	}
	if r.Span().Start > r.Span().End {
		return Errorf(Invalid, "the span starts at %.80q, after its end %.80q", UserKey(r.Key), UserKey(r.End))
	}
	if r.Limit < 0 {
		return Errorf(Invalid, "the limit is %d: it cannot be negative", r.Limit)
	}
	return nil
}
