package access

import (
	"iter"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// partBytes is the size from which a reply to an OpFetch takes no more rows. A
// watch fills one further, up to a message's limit, rather than divide a revision.
const (
	partBytes     = 1 << 20
	revisionBytes = 16 << 20
)

// Talk sends a reply that has more to follow, and returns the request for that, or nil if none is to come.
type Talk func(kv.Reply) *kv.Request

var errDeserted = kv.Errorf(kv.Unavailable, "the caller asked for no more")

// Serve runs an errand, within the Grant, and returns its last reply.
func (c Caller) Serve(request *kv.Request, talk Talk) kv.Reply {
	e, err := openErrand(request)
	if err != nil {
		return kv.Failure(err)
	}
	var reply kv.Reply
	switch keys := (kv.Selection{Start: e.start, End: e.end}); e.kind {
	case scanErrand:
		if e.scan.Limit > 0 {
			e.scan.Limit = max(e.scan.Limit-e.count, 1)
		}
		reply, err = tellPages(c.Scan(Listing{Keyspace: e.keyspace, Keys: keys, After: e.key, Scan: e.scan}), 0, talk)
	case queryErrand:
		reply, err = tellPages(c.Query(Query{Keyspace: e.keyspace, Index: e.index, Terms: e.terms, Scan: e.scan}), e.count, talk)
	case watchErrand:
		err = c.tellChanges(e, keys, talk)
	case commitErrand:
		reply.Revision, err = c.commitFor(e, talk)
	case stripeErrand:
		err = c.Stripe(e.keyspace, e.key, int(e.count))
	}
	if err != nil {
		return kv.Failure(err)
	}
	return reply
}

// tellPages passes over some rows, and tells all but the last part of the rest, which it returns.
func tellPages(pages iter.Seq2[Page, error], skip int64, talk Talk) (kv.Reply, error) {
	held, begun := part(0, 0), false
	for page, err := range pages {
		if err != nil {
			return held, err
		}
		if begun && talk(held) == nil {
			return held, errDeserted
		}
		held, begun = part(page.Revision, page.Fanout), true
		for row := range page.Rows.All() {
			// A page with no revision is the only one, and could not be gone on from.
			if len(held.Value) >= partBytes && page.Revision != 0 {
				if talk(held) == nil {
					return held, errDeserted
				}
				held = part(page.Revision, page.Fanout)
			}
			if skip--; skip < 0 {
				held.Value = kv.Rows(held.Value).Add(row)
			}
		}
	}
	return held, nil
}

func (c Caller) tellChanges(e *errand, keys kv.Selection, talk Talk) error {
	if e.count != 0 {
		return kv.Errorf(kv.Refused, "the watch lost its node partway through a large transaction: resume it after revision %d", e.scan.At)
	}
	for batch, err := range c.Watch(e.keyspace, keys, e.scan.At) {
		if err != nil {
			return err
		}
		for rest, first := batch.Changes, true; first || len(rest) > 0; first = false {
			var reply kv.Reply
			if reply, rest = nextChanges(rest, batch.Through); talk(reply) == nil {
				return errDeserted
			}
		}
	}
	return errDeserted
}

// nextChanges returns the first part of a batch, and what is left of that.
func nextChanges(changes []kv.Change, through kv.Revision) (kv.Reply, []kv.Change) {
	var body kv.Changes
	more := 0
	for len(changes) > 0 && (len(body) < partBytes || more == 1 && len(body) < revisionBytes) {
		if body, more = body.Add(changes[0].Row, changes[0].Deleted), 0; changes[0].More {
			more = 1
		}
		changes = changes[1:]
	}
	if len(changes) > 0 {
		through = changes[0].Revision - 1
	}
	reply := part(through, more)
	reply.Value = append(reply.Value, body...)
	return reply, changes
}

// commitFor commits a caller's transaction. If what that read has changed, it has the
// caller run it again, and meanwhile holds the guard that the caller may not.
func (c Caller) commitFor(e *errand, talk Talk) (revision kv.Revision, err error) {
	t, err := c.openTxn(e)
	if err != nil {
		return 0, err
	}
	w := c.newWriter()
	var conflict error
	err = c.contend(func(holder kv.TxnID) (used []kv.Step, err error) {
		if conflict != nil {
			again := talk(kv.Failure(conflict))
			if again == nil {
				return nil, errDeserted
			}
			if e, err = openErrand(again); err == nil {
				t, err = c.openTxn(e)
			}
			if conflict = nil; err != nil {
				return nil, err
			}
		}
		t.Holder = holder
		revision, used, err = w.attempt(t)
		if kv.CodeOf(err) == kv.Conflict && slices.ContainsFunc(t.Steps, func(s kv.Step) bool { return s.Op == kv.OpUnchanged }) {
			conflict = err
		}
		return used, err
	})
	return revision, err
}

// openTxn builds a transaction afresh from what the caller's means in users' terms, so that nothing else of it is trusted.
func (c Caller) openTxn(e *errand) (t kv.Txn, err error) {
	given, err := kv.DecodeTxn(e.txn)
	if err != nil {
		return t, errMalformedErrand
	}
	if err := given.Check(); err != nil {
		return t, err
	}
	t = kv.Txn{Steps: make([]kv.Step, len(given.Steps)), Once: given.Once}
	for i := range given.Steps {
		if t.Steps[i], err = c.rebuild(&given.Steps[i]); err != nil {
			return t, kv.Blame(given.Steps, i, err)
		}
	}
	// Even one that only reads would take locks, and with its guard hold writers up.
	if c.Grant != nil && !c.Grant.Right.Includes(kv.Write) {
		return t, c.Grant.Refuse("commit a transaction")
	}
	if err := c.admit(t.Steps); err != nil {
		return t, err
	}
	return t, t.MakeIdempotent("errand") // which mixes the caller's Once with the steps
}

func (c Caller) rebuild(given *kv.Step) (kv.Step, error) {
	step := kv.Step{Op: given.Op, Flags: given.Flags & (kv.IfRevision | kv.IfPresent), Revision: given.Revision, Value: given.Value, Delta: given.Delta}
	keyspace, err := c.storedKeyspace(given.Key)
	ofStripe := err == nil && keyspace.ID.Class() == kv.Striping && step.Op == kv.OpUnchanged && given.End == ""
	if ofStripe {
		keyspace, err = c.storedKeyspace(keyspace.Parent.Key(""))
	}
	switch {
	case err != nil:
		return step, err
	case keyspace.Hidden() || !c.Grant.Reaches(keyspace.Name) || step.Op == kv.OpGuard || step.Op == kv.OpCover:
		return step, kv.Errorf(kv.Forbidden, "permission denied: the token may not use that keyspace, or take locks")
	case given.End == "":
		userKey := kv.UserKey(given.Key)
		if step.Key = keyspace.Key(userKey); ofStripe {
			step.Key = stripeKey(keyspace.ID, userKey, kv.PartitionOf(given.Key))
		}
		return step, c.Grant.CheckKey(step.Op.Right(), userKey)
	}
	start, end := given.Region().Bounds()
	if step.Op == kv.OpUnchanged && keyspace.Region(start, end).Span != given.Span() {
		start, end = c.Grant.Bounds() // it stands for many reads, in several partitions
	}
	return step.Over(keyspace.Region(start, end)), c.Grant.CheckSpan(step.Op.Right(), start, end)
}

// storedKeyspace returns the keyspace of a stored key, unless it has been dropped.
func (c Caller) storedKeyspace(key string) (*kv.Keyspace, error) {
	if c.keyspaceOf(key) == nil {
		if _, err := c.Refresh(); err != nil {
			return nil, err
		}
	}
	if keyspace := c.keyspaceOf(key); keyspace != nil && !keyspace.Dropped {
		return keyspace, nil
	}
	return nil, kv.Errorf(kv.NoKeyspace, "the keyspace does not exist")
}
