package kv

import (
	"errors"
	"fmt"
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
		return Errorf(r.Code, "the counter is %d, and the result would be outside %d to %d or, if it is striped, 2^62 or more from zero",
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
