package kv

import (
	"encoding/binary"
	"iter"
	"math"
)

// Reply answers one attempt at a request.
type Reply struct {
	ID      uint64
	Attempt uint32
	Code    Code
	// Revision is that of the write, of the value read, or of the key that
	// failed a condition.
	Revision Revision
	// Number is a counter's new value, or the count of a page's rows. For a get
	// it is Spread if the range's gets should go to all its replicas.
	Number int64
	// Value is a value, a page of Rows, a JSON body, or the message of a failure.
	Value []byte
	// Resume is the bound of the span that a page covered: its end, or in
	// reverse its start.
	Resume string
	// Routes are descriptors that the caller may lack.
	Routes []Route
}

// Spread is the Number in the reply to a get of a hot key.
const Spread = 1

// Failure returns the reply that reports err.
func Failure(err error) Reply { return Reply{Code: CodeOf(err), Value: []byte(err.Error())} }

// Err returns nil if the request succeeded, and an *Error otherwise.
func (r *Reply) Err() error {
	switch r.Code {
	case OK:
		return nil
	case NotFound:
		return errNotFound
	case ConditionFailed:
		if r.Revision == 0 {
			return Errorf(r.Code, "condition failed: the key does not exist")
		}
		return Errorf(r.Code, "condition failed: the key exists at revision %d", r.Revision)
	case NotCounter:
		return Errorf(r.Code, "the value is not a counter: a counter is a signed 64-bit number in decimal text")
	case Overflow:
		return Errorf(r.Code, "the counter is %d, and the result would be outside %d to %d",
			r.Number, int64(math.MinInt64), int64(math.MaxInt64))
	default:
		return &Error{Code: r.Code, Message: string(r.Value)}
	}
}

var errNotFound = Errorf(NotFound, "no such key")

// Append encodes the reply.
func (r *Reply) Append(b []byte) []byte {
	b = AppendUint(b, r.ID)
	b = AppendUint(b, r.Attempt)
	b = AppendUint(b, r.Code)
	b = AppendUint(b, r.Revision)
	b = AppendInt(b, r.Number)
	b = AppendBytes(b, r.Resume)
	b = AppendCount(b, len(r.Routes))
	for i := range r.Routes {
		b = r.Routes[i].Append(b)
	}
	return AppendBytes(b, r.Value)
}

// Reply reads a reply into r, whose Value then shares the input's memory.
func (d *Decoder) Reply(r *Reply) {
	*r = Reply{
		ID:       d.Uint(),
		Attempt:  uint32(d.Uint()),
		Code:     Code(d.Uint()),
		Revision: Revision(d.Uint()),
		Number:   d.Int(),
		Resume:   d.Text(),
	}
	for n := d.Count(); n > 0 && !d.failed; n-- {
		r.Routes = append(r.Routes, d.Route())
	}
	r.Value = d.Bytes()
}

// Row is a user's key with one version of its value. In a listing, one with no
// revision stands for all the keys that begin with its own.
type Row struct {
	Key      string
	Value    []byte
	Revision Revision
}

// Rows is an encoded page of a scan.
type Rows []byte

// Add appends the row of a stored key.
func (p Rows) Add(key, value []byte, revision Revision) Rows {
	p = AppendBytes(p, key[keyspacePrefixBytes:])
	p = AppendBytes(p, value)
	return binary.BigEndian.AppendUint64(p, uint64(revision))
}

// All yields the rows, which share the page's memory. It stops at a malformed one.
func (p Rows) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for d := NewDecoder(p); d.More(); {
			row := Row{Key: d.Text(), Value: d.Bytes()}
			if len(d.rest) < 8 {
				return
			}
			row.Revision, d.rest = Revision(binary.BigEndian.Uint64(d.rest)), d.rest[8:]
			if !yield(row) {
				return
			}
		}
	}
}

// Caller is where a node sends replies. It is safe for concurrent use, and never blocks.
type Caller interface {
	// Reply sends a reply, and keeps none of its memory.
	Reply(Reply)
	// Backlogged reports whether the caller has stopped taking its replies, in
	// which case it should be sent no more data.
	Backlogged() bool
}

// Call is a request that a node has yet to answer.
type Call struct {
	Request
	From Caller
	// Txn is the Value decoded, once Open has found one there.
	Txn *Txn
}

// Open checks a call that has arrived.
func (c *Call) Open() (err error) {
	if c.Flags &^= Stamped; c.Op.IsWrite() && !c.Op.IsPlainWrite() {
		c.Txn, err = c.openTxn()
		return err
	}
	return c.Check()
}

// Answer sends the call's reply.
func (c *Call) Answer(r Reply) {
	r.ID, r.Attempt = c.ID, c.Attempt
	c.From.Reply(r)
}

// Fail answers the call with an error.
func (c *Call) Fail(err error) { c.Answer(Failure(err)) }
