package kv

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
)

// Reply answers one attempt at a request.
type Reply struct {
	ID      uint64
	Attempt uint32
	Code    Code
	// Stripes, unless zero, is the most that a counter in the answer has. Its value
	// is then only a part, to which those of its stripes must be added.
	Stripes uint8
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
func Failure(err error) Reply {
	reply := Reply{Code: CodeOf(err), Value: []byte(err.Error())}
	if e, ok := errors.AsType[*Error](err); ok {
		reply.Revision = e.Revision
	}
	return reply
}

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
		return &Error{Code: r.Code, Revision: r.Revision, Message: fmt.Sprintf("condition failed: the key exists at revision %d", r.Revision)}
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
	b = AppendUint(AppendUint(b, r.Code), r.Stripes)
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
		Stripes:  uint8(d.Uint()),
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
	// Stripes, unless zero, is how many the key has, and means that Value and Revision lack theirs.
	Stripes uint8
	// Expires, unless zero, is the cluster time at which the key is deleted. Only a scan with Expiries sets it.
	Expires Revision
}

// Rows is an encoded page of a scan.
type Rows []byte

// expiryFollows is a bit beside a row's count of stripes, so that a row with no expiry pays nothing.
const expiryFollows = 0x80

// Add appends a row.
func (p Rows) Add(row Row) Rows {
	p = AppendBytes(AppendBytes(p, row.Key), row.Value)
	if p = binary.BigEndian.AppendUint64(p, uint64(row.Revision)); row.Expires == 0 {
		return append(p, row.Stripes)
	}
	return AppendUint(append(p, row.Stripes|expiryFollows), row.Expires)
}

func (d *Decoder) row() Row {
	row := Row{Key: d.Text(), Value: d.Bytes()}
	if end := d.Take(9); !d.failed {
		row.Revision, row.Stripes = Revision(binary.BigEndian.Uint64(end)), end[8]&^expiryFollows
		if end[8]&expiryFollows != 0 {
			row.Expires = Revision(d.Uint())
		}
	}
	return row
}

// All yields the rows, which share the page's memory. It stops at a malformed one.
func (p Rows) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for d := NewDecoder(p); d.More(); {
			if row := d.row(); d.failed || !yield(row) {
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
