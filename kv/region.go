package kv

import "iter"

// Sieve passes the user's keys from Low up to but excluding High, in whichever
// partition they are. An empty bound is open. It is never modified.
type Sieve struct {
	Low, High string
}

// Passes reports whether a user's key is within the bounds. A nil Sieve passes all.
func (s *Sieve) Passes(userKey string) bool {
	return s == nil || s.Low <= userKey && (s.High == "" || userKey < s.High)
}

// Append encodes the sieve, which may be nil.
func (s *Sieve) Append(b []byte) []byte {
	if b = AppendBool(b, s != nil); s == nil {
		return b
	}
	return AppendBytes(AppendBytes(b, s.Low), s.High)
}

// Sieve reads a sieve that outlives the input.
func (d *Decoder) Sieve() *Sieve {
	if !d.Bool() {
		return nil
	}
	return &Sieve{Low: d.OwnedText(), High: d.OwnedText()}
}

// Region is the keys of a span that pass a sieve. A user's span has one if it crosses partitions.
type Region struct {
	Span
	Sieve *Sieve
}

// Contains reports whether the region holds a stored key.
func (r Region) Contains(key string) bool {
	return r.Span.Contains(key) && r.Sieve.Passes(UserKey(key))
}

// Within returns the part of the region that lies in a span.
func (r Region) Within(span Span) Region { return Region{Span: r.Intersect(span), Sieve: r.Sieve} }

// Parts yields, in order, the spans that the region consists of.
func (r Region) Parts() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if r.Sieve == nil {
			yield(r.Span)
			return
		}
		id := KeyspaceOf(r.Start)
		for p := PartitionOf(r.Start); p < MaxPartitions && id.PartitionKey(p, "") < r.End; p++ {
			if part := r.Intersect(id.PartitionSpan(p, r.Sieve.Low, r.Sieve.High)); !part.Empty() && !yield(part) {
				return
			}
		}
	}
}

// Bounds returns the user's bounds. An empty one is open.
func (r Region) Bounds() (start, end string) {
	if r.Sieve != nil {
		return r.Sieve.Low, r.Sieve.High
	}
	return UserKey(r.Start), UserKey(r.End)
}

// Branch makes a read one of several, over parts of a span, whose rows the caller
// merges. The range answers Straddles, with a boundary in Resume, unless it has
// all the part. Otherwise Resume is the sieve's next bound, or "" at the end.
type Branch struct {
	// PageBytes, unless zero, bounds the page. Unless Optional is set, a larger first row comes anyway.
	PageBytes int64
	Optional  bool
	// Fanout is set in the first request of all, for the node to count.
	Fanout int64
	// Schema is, in a query, the SchemaVersion in which the caller found the index.
	Schema uint64
}

func (b *Branch) append(to []byte) []byte {
	if to = AppendBool(to, b != nil); b == nil {
		return to
	}
	return AppendUint(AppendInt(AppendBool(AppendInt(to, b.PageBytes), b.Optional), b.Fanout), b.Schema)
}

func (d *Decoder) branch() *Branch {
	if !d.Bool() {
		return nil
	}
	return &Branch{PageBytes: d.Int(), Optional: d.Bool(), Fanout: d.Int(), Schema: d.Uint()}
}
