package access

import (
	"cmp"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

const (
	// One transaction builds or scrubs at most pageRows. A build's progress is stored after pagesAtOnce.
	pageRows    = 1024
	pagesAtOnce = 32
)

// Tend takes the next steps that a keyspace's indexes, or its being dropped, need.
// With scrub it also removes the entries that have outlived their rows. It may be
// cut short or repeated at any point.
func (c Caller) Tend(id kv.KeyspaceID, scrub bool) error {
	catalog, err := c.Refresh()
	if err != nil || catalog.Keyspace(id) == nil {
		return err
	}
	keyspace := catalog.Keyspace(id)
	for _, x := range keyspace.Indexes {
		// Queries must stop trusting it before writers may stop keeping it.
		if !x.Local && x.State == kv.IndexDropping {
			reply := c.Do(kv.Request{Op: kv.OpDelete, Key: x.Seal()})
			if err := reply.Err(); err != nil {
				return err
			}
		}
	}
	busy, err := c.spreadSchema(keyspace)
	if err != nil || keyspace.Dropped && busy {
		return err
	} else if keyspace.Dropped {
		return c.tell(kv.Tending{Keyspace: id})
	}
	for _, x := range keyspace.Indexes {
		next, failure := c.advance(keyspace, x, busy, scrub)
		if next != x {
			failure = cmp.Or(failure, c.tell(kv.Tending{Keyspace: id, Index: next, From: x.State}))
		}
		err = cmp.Or(err, failure)
	}
	return err
}

func (c Caller) tell(tending kv.Tending) error {
	reply := c.Do(kv.Request{Op: kv.OpTended, Value: kv.JSON(tending)})
	return reply.Err()
}

// spreadSchema gives every range the keyspace's schema, and reports whether any has more to do about it.
func (c Caller) spreadSchema(keyspace *kv.Keyspace) (busy bool, err error) {
	for rest := keyspace.ID.Span("", ""); keyspace.Unsettled() && !rest.Empty(); {
		reply := c.Do(kv.Request{Op: kv.OpSchema, Key: rest.Start, Value: keyspace.Schema().Append(nil)})
		if reply.Code != kv.OK {
			return false, reply.Err()
		}
		rest.Start, busy = reply.Resume, busy || reply.Number != 0
	}
	return busy, nil
}

// advance returns what an index has become, now that every range has the schema.
func (c Caller) advance(keyspace *kv.Keyspace, x kv.Index, busy, scrub bool) (_ kv.Index, err error) {
	switch {
	case x.State == kv.IndexDropping:
		x.State = ""
	case x.State == kv.IndexFailing:
		x.State = kv.IndexFailed
	case x.State == kv.IndexBuilding && x.Local && !busy:
		x.State = kv.IndexReady
	case x.State == kv.IndexBuilding && !x.Local:
		if err = c.build(keyspace, &x); kv.CodeOf(err) == kv.Duplicate {
			x.State, x.Failure, err = kv.IndexFailing, err.Error(), nil
		}
	case x.State == kv.IndexReady && !x.Local && scrub:
		err = c.scrub(keyspace, &x)
	}
	return x, err
}

// build adds the entries of the next rows, and seals the index after the last.
func (c Caller) build(keyspace *kv.Keyspace, x *kv.Index) error {
	whole := keyspace.ID.Span("", "")
	for range pagesAtOnce {
		rest := kv.Span{Start: max(string(x.Built), whole.Start), End: whole.End}
		if rest.Empty() {
			reply := c.Do(kv.Request{Op: kv.OpPut, Key: x.Seal()})
			if reply.Code == kv.OK {
				x.State, x.Built = kv.IndexReady, ""
			}
			return reply.Err()
		}
		var rows int64
		end, err := c.reviseSome(rest, func(plan *covering, page kv.Rows) error {
			var changes []retermed
			rows = 0
			for row := range page.All() {
				rows++
				if term := x.Field.Of(row.Value); term != "" {
					changes = append(changes, retermed{userKey: row.Key, next: term})
				}
			}
			return c.changeEntries(plan, keyspace, x, changes, func(string) (kv.Row, bool) { return kv.Row{}, false })
		})
		if err != nil {
			return err
		}
		x.Built, x.Rows = kv.Key(end), x.Rows+rows
	}
	return nil
}

// scrub removes the entries whose rows have expired or been erased.
func (c Caller) scrub(keyspace *kv.Keyspace, x *kv.Index) error {
	began, err := c.Now()
	for rest := x.Entries(kv.Sieve{}); err == nil && !rest.Empty(); {
		rest.Start, err = c.reviseSome(rest, func(plan *covering, page kv.Rows) error {
			return c.followEntries(keyspace, x, page, plan.at, func(entry, _ kv.Row, belongs bool) bool {
				if !belongs {
					plan.steps = append(plan.steps, kv.Step{Op: kv.OpDelete, Key: x.ID.Key(entry.Key)})
				}
				return true
			})
		})
	}
	if err == nil {
		x.Scrubbed = began
	}
	return err
}

// reviseSome commits what revise makes of the first page of a span, as long as that is unchanged, and returns where it ends.
func (c Caller) reviseSome(span kv.Span, revise func(plan *covering, page kv.Rows) error) (end string, err error) {
	err = c.contend(func(holder kv.TxnID) ([]kv.Step, error) {
		at, err := c.Now()
		if err != nil {
			return nil, err
		}
		page, rest, err := c.nextPage(route.Scan{Span: span, At: at, Limit: pageRows})
		if err != nil {
			return nil, err
		}
		span.End = min(span.End, rest.Start)
		plan := covering{at: at, read: []kv.Step{{Op: kv.OpUnchanged, Key: span.Start, End: span.End, Revision: at}}}
		if err = cmp.Or(revise(&plan, page), plan.refusal); err == nil && plan.steps != nil {
			_, err = c.commit(kv.Txn{Steps: append(plan.steps, plan.read...), Holder: holder})
		}
		return plan.read, err
	})
	return span.End, err
}
