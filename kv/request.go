package kv

// Flags modify a request.
type Flags uint16

// The flags.
const (
	// IfRevision makes a write conditional on the key being at Request.Revision,
	// or absent if that is zero.
	IfRevision Flags = 1 << iota
	// IfPresent makes a write conditional on the key existing.
	IfPresent
	// Reverse makes a scan descend.
	Reverse
	// KeysOnly makes a read omit values. An OpIncr with it need not return the count, and an OpAwait is only a hint.
	KeysOnly
	// Forward asks the node to route the request itself.
	Forward
	// AnyReplica lets a follower serve a get or a Branch, once it has asked its leader.
	AnyReplica
	// Idempotent marks a write whose Origin is its caller's, and not its router's.
	Idempotent
	// Stamped, within a node, marks a read of the newest state that is to take a revision.
	Stamped
	// Covered marks a step whose transaction also deals with the stripes of its keys.
	Covered
	// Expiries makes the rows of a scan say when they expire.
	Expiries
)

// ClientID names one router for its lifetime. It is drawn at random.
type ClientID uint64

// Origin identifies a write across retries and forwarding.
type Origin struct {
	Client ClientID
	Seq    uint64
	// Acked promises that the client will not retry any lower sequence number.
	Acked uint64
	// Known is a revision that existed before the write was first sent. A range
	// that has forgotten results older than that cannot have forgotten this one.
	Known Revision
}

// Request is one operation, as sent to a node and, for a write, as stored in a Raft entry.
type Request struct {
	// ID and Attempt return in the reply.
	ID      uint64
	Attempt uint32
	Op      Op
	Flags   Flags
	// Range and Epoch are what the request was routed by.
	Range RangeID
	Epoch Epoch
	Node  NodeID
	// Key is a stored key, or with End a span.
	Key, End string
	Value    []byte
	// Revision is what a write is conditional on, or what a read looks at; a
	// read with none sees the newest state.
	Revision Revision
	// Delta is what an OpIncr adds, or an OpPut's time to live or what Until returns. For a scan
	// whose Value is a delimiter, it is where in each user's key to begin looking for that.
	Delta int64
	// Limit bounds the rows of a scan, or the bytes of a get, which is otherwise TooLarge. Zero is no bound.
	Limit int64
	// Sieve narrows a read's span or, in an OpQuery, bounds the entries.
	Sieve  *Sieve
	Branch *Branch
	Origin Origin
}

// Region returns the keys of a scan or a watch.
func (r *Request) Region() Region { return Region{Span: r.Span(), Sieve: r.Sieve} }

// Span returns the span of a scan.
func (r *Request) Span() Span { return Span{Start: r.Key, End: r.End} }

// Touches reports whether a read concerns a key of a span.
func (r *Request) Touches(span Span) bool {
	return r.Op == OpGet && span.Contains(r.Key) || r.Op != OpGet && span.Overlaps(r.Span())
}

// After returns the revision after which an OpChanges or an OpAwait begins.
func (r *Request) After() Revision { return Revision(r.Delta) }

// OldestRead returns the oldest revision that a read needs, or zero for the newest.
func (r *Request) OldestRead() Revision {
	if r.Op == OpChanges {
		return max(r.After(), 1)
	}
	return r.Revision
}

// Repeatable reports whether a write does no harm if it applies twice, so that
// no one need remember it. One that has no client is a node's own.
func (r *Request) Repeatable() bool { return r.Op.Settles() || r.Origin.Client == 0 }

// Point returns the place whose range serves the request.
func (r *Request) Point() Point {
	if r.Flags&Reverse != 0 {
		return Point{Key: r.End, Below: true}
	}
	return Point{Key: r.Key}
}

// RoutedBy reports whether desc is the authority that the request names.
func (r *Request) RoutedBy(desc *Descriptor) bool {
	return r.Range == desc.ID && r.Epoch == desc.Epoch && desc.Span.Holds(r.Point())
}

// Size returns roughly the memory that the request holds.
func (r *Request) Size() int { return len(r.Key) + len(r.End) + len(r.Value) + 200 }

// Append encodes the request.
func (r *Request) Append(b []byte) []byte {
	b = AppendUint(b, r.ID)
	b = AppendUint(b, r.Attempt)
	b = AppendUint(b, r.Op)
	b = AppendUint(b, r.Flags)
	b = AppendUint(b, r.Range)
	b = AppendUint(b, r.Epoch)
	b = AppendBytes(b, r.Key)
	b = AppendUint(b, r.Revision)
	switch {
	case r.Op == OpGet:
		return AppendInt(b, r.Limit)
	case r.Op.IsWrite():
		b = AppendBytes(AppendInt(b, r.Delta), r.End)
		b = AppendUint(b, r.Origin.Client)
		b = AppendUint(b, r.Origin.Seq)
		b = AppendUint(b, r.Origin.Acked)
		b = AppendUint(b, r.Origin.Known)
	default:
		b = AppendUint(b, r.Node)
		b = AppendBytes(b, r.End)
		b = r.Branch.append(r.Sieve.Append(AppendInt(AppendInt(b, r.Limit), r.Delta)))
	}
	return AppendBytes(b, r.Value)
}

// Request reads a request into r, which then shares the input's memory.
func (d *Decoder) Request(r *Request) {
	*r = Request{
		ID:       d.Uint(),
		Attempt:  uint32(d.Uint()),
		Op:       Op(d.Uint()),
		Flags:    Flags(d.Uint()),
		Range:    RangeID(d.Uint()),
		Epoch:    Epoch(d.Uint()),
		Key:      d.Text(),
		Revision: Revision(d.Uint()),
	}
	switch {
	case r.Op == OpGet:
		r.Limit = d.Int()
		return
	case r.Op.IsWrite():
		r.Delta, r.End = d.Int(), d.Text()
		r.Origin = Origin{Client: ClientID(d.Uint()), Seq: d.Uint(), Acked: d.Uint(), Known: Revision(d.Uint())}
	default:
		r.Node, r.End, r.Limit, r.Delta = NodeID(d.Uint()), d.Text(), d.Int(), d.Int()
		r.Sieve, r.Branch = d.Sieve(), d.branch()
	}
	r.Value = d.Bytes()
}
