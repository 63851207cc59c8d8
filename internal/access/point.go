package access

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/rangekv/rangekv/kv"
)

// Point is a get, a put, a delete or an increment of a user's key.
type Point struct {
	Keyspace string
	// Request has the user's key. With kv.KeysOnly, an increment need not return the counter.
	kv.Request
	// Once, unless empty, is an idempotency key.
	Once string
}

// Point carries one out. The reply has the code of any error, and the revision of a key that failed a condition.
func (c Caller) Point(p *Point) (reply kv.Reply) {
	for {
		used := c.Catalog()
		request := p.Request
		switch keyspace, err := c.prepare(p, &request); {
		case err != nil:
			reply = kv.Failure(err)
		case request.Op != kv.OpGet:
			reply = c.writePoint(keyspace, &request)
		default:
			if reply = c.Do(request); reply.Stripes > 0 {
				reply = c.getStriped(request.Key, request.Revision)
			}
		}
		if reply.Code != kv.NoKeyspace {
			return reply
		}
		if err := reply.Err(); !c.outdated(used, &err) {
			return kv.Failure(err)
		}
	}
}

// prepare gives a point's request its stored key, and checks it.
func (c Caller) prepare(p *Point, request *kv.Request) (*kv.Keyspace, error) {
	keyspace, err := c.Keyspace(p.Keyspace)
	if err != nil {
		return nil, err
	}
	if request.Key = keyspace.Key(p.Key); p.Once != "" {
		err = request.MakeIdempotent(p.Once)
	}
	return keyspace, cmp.Or(err, request.Check(), c.limits().CheckKey(request.Op.Right(), p.Key))
}

func (c Caller) writePoint(keyspace *kv.Keyspace, request *kv.Request) kv.Reply {
	switch {
	case request.Op == kv.OpIncr:
		return c.increment(*request)
	case request.Flags&kv.Idempotent != 0 || !keyspace.KeepsEntries():
		// All repeats go this way first, where the range remembers whether it took the first.
		if reply := c.Do(*request); reply.Code != kv.Uncovered {
			return reply
		}
	}
	return c.writeCovered(*request)
}

// writeCovered makes a put or a delete a transaction, so that it can change entries and stripes too.
func (c Caller) writeCovered(request kv.Request) kv.Reply {
	t := kv.Txn{Once: request.Origin}
	t.Once.Seq++ // the refusal of the plain write is remembered under the request's own
	if condition := request.Flags & (kv.IfRevision | kv.IfPresent); condition != 0 {
		t.Steps = append(t.Steps, kv.Step{Op: kv.OpCheck, Flags: condition, Key: request.Key, Revision: request.Revision})
	}
	t.Steps = append(t.Steps, kv.Step{Op: request.Op, Key: request.Key, Value: request.Value, Delta: request.Delta})
	revision, err := c.Write(t)
	if failure, ok := errors.AsType[*kv.Error](err); ok {
		return kv.Failure(failure) // without the number of its step
	}
	return kv.Reply{Revision: revision}
}

func (c Caller) getStriped(key string, at kv.Revision) kv.Reply {
	var row kv.Row
	var err error
	if at == 0 {
		at, err = c.Now()
	}
	if err == nil {
		row, err = c.get(key, at)
	}
	switch {
	case err != nil:
		return kv.Failure(err)
	case row.Revision == 0:
		return kv.Reply{Code: kv.NotFound}
	}
	return kv.Reply{Value: row.Value, Revision: row.Revision}
}

// increment adds to a stripe if the counter is known to have some, and otherwise to its own row.
func (c Caller) increment(request kv.Request) kv.Reply {
	reply := kv.Reply{Code: kv.ConditionFailed}
	// A repeat could not find the stripe that the first went to.
	if stripe, ok := c.Counters().next(request.Key); ok && request.Flags&kv.Idempotent == 0 {
		if reply = c.Do(kv.Request{Op: kv.OpIncr, Flags: kv.IfPresent, Key: stripe, Delta: request.Delta}); reply.Code == kv.OK {
			reply.Stripes = 1
		}
	}
	if reply.Code == kv.ConditionFailed || reply.Code == kv.Overflow || reply.Code == kv.NoKeyspace {
		reply = c.Do(request)
		c.Counters().saw(request.Key, reply.Stripes)
	}
	if reply.Stripes == 0 || request.Flags&kv.KeysOnly != 0 {
		return reply
	}
	row, err := c.get(request.Key, reply.Revision)
	if err != nil {
		return kv.Failure(resultsLost(reply.Revision, err, request.Flags&kv.Idempotent != 0))
	}
	reply.Number, _ = strconv.ParseInt(string(row.Value), 10, 64) // it has just been written so
	return reply
}
