package host

import (
	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// startChores has the system range's leader do what keyspaces and their indexes need.
func (h *Host) startChores() {
	c := h.system.control
	for _, chore := range c.Chores(h.env.Now) {
		h.Driver.Perform(func(caller access.Caller) {
			if err := caller.Tend(chore.Keyspace, chore.Scrub); err != nil {
				h.Logger.Debug("work on a keyspace will be tried again", "keyspace", chore.Keyspace, "error", err)
			}
		}, func() { c.Done(h.env.Now, chore) })
	}
}

// takeSchema answers an OpSchema once the range has that schema, or a later one.
func (h *Host) takeSchema(r *member, call *kv.Call) {
	d := kv.NewDecoder(call.Value)
	switch schema, state := d.Schema(), r.State(); {
	case d.Finish() != nil:
		call.Fail(kv.Errorf(kv.Invalid, "the schema is malformed"))
	case state.Indexing.Version >= schema.Version:
		reply := kv.Reply{Resume: state.Descriptor.Span.End}
		if state.Indexing.Building(state.Descriptor.Span) || state.Indexing.Closed && state.Pending.Commit != 0 {
			reply.Number = 1
		}
		call.Answer(reply)
	case r.Frozen():
		r.Hold(call)
	default:
		r.Propose(eval.Command{Kind: eval.SetSchema, Schema: schema}, func(*eval.Outcome) { h.env.Released = append(h.env.Released, call) })
	}
}
