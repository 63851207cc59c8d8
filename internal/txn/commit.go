package txn

import (
	"slices"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

const (
	// maxAttempts bounds how often a commit starts again because ranges changed or others overtook it.
	maxAttempts = 64
	// roundRequests bounds a round.
	roundRequests = 128
)

// Env is what procedures need of their driver.
type Env struct {
	RangeEnd route.Boundaries
	// NewID returns one that has never been used.
	NewID func() kv.TxnID
}

// Commit commits a transaction that has passed Check.
//
// Within one range that is one request. Otherwise it locks every part but the
// first, whose request then decides. It first tries all the locks at once, waiting
// for none. If that fails it takes them from the last key down, waiting for each,
// which cannot deadlock.
type Commit struct {
	// Revision and Err are the outcome.
	Revision kv.Revision
	Err      error
	// Failed is the step that Err is about, or -1.
	Failed int

	env Env
	txn kv.Txn
	// guard is set if it only locks, every part included.
	guard             bool
	ordered, finished bool
	attempts          int
	attempt
}

type attempt struct {
	// header is what the requests carry besides their steps.
	header kv.Txn
	parts  []part
	// The parts from unlocked on have been asked to lock, and those before asked were so in the last round.
	unlocked, asked int
	asking          kv.Op
	// failure is why the attempt is over, and undo drops its locks before the next.
	failure error
	undo    *Settlement
}

// NewCommit starts to commit.
func NewCommit(env Env, txn kv.Txn) *Commit { return &Commit{env: env, txn: txn, Failed: -1} }

// NewGuard starts to lock the keys of some steps against all but the Holder that it returns.
// Its Cleanup lets them go.
func NewGuard(env Env, steps []kv.Step) (*Commit, kv.TxnID) {
	c := &Commit{env: env, txn: kv.Txn{Holder: env.NewID()}, guard: true, ordered: true}
	for _, step := range steps {
		c.txn.Steps = append(c.txn.Steps, kv.Step{Op: kv.OpGuard, Key: step.Key, End: step.End, Sieve: step.Sieve})
	}
	return c, c.txn.Holder
}

// Next implements route.Procedure.
func (c *Commit) Next() []kv.Request {
	if c.undo != nil {
		if round := c.undo.Next(); round != nil {
			return round
		}
		c.attempt = attempt{}
	}
	switch {
	case c.finished:
		return nil
	case c.failure != nil:
		// It may have failed only because an earlier repeat of it has committed.
		c.asking = kv.OpAbort
		return []kv.Request{(&part{span: c.parts[0].span}).request(kv.OpAbort, c.header)}
	case c.parts == nil:
		if unknown := c.begin(); unknown != "" {
			c.asking = kv.OpLocate
			return []kv.Request{{Op: kv.OpLocate, Key: unknown}}
		}
		c.finished = c.parts == nil
		return c.Next()
	case c.unlocked > 1 || c.guard:
		return c.prepare()
	}
	c.asking = kv.OpTxn
	return []kv.Request{c.parts[0].request(kv.OpTxn, c.header)}
}

func (c *Commit) begin() (unknown string) {
	if c.parts, unknown = plan(c.txn.Steps, c.env.RangeEnd); c.parts == nil {
		return unknown
	}
	c.unlocked, c.header = len(c.parts), kv.Txn{Once: c.txn.Once, Holder: c.txn.Holder, Wait: c.ordered || len(c.parts) <= 2}
	if len(c.parts) > 1 || c.guard {
		if c.header.ID, c.header.Home = c.env.NewID(), c.parts[0].span.Start; c.txn.Holder == (kv.TxnID{}) {
			c.header.Holder = c.header.ID
		}
	}
	return ""
}

func (c *Commit) prepare() (round []kv.Request) {
	c.asking, c.asked, c.unlocked = kv.OpPrepare, c.unlocked, c.unlocked-1
	if !c.header.Wait {
		c.unlocked = max(c.asked-roundRequests, 1)
	}
	header := kv.Txn{ID: c.header.ID, Holder: c.header.Holder, Home: c.header.Home, Wait: c.header.Wait}
	for i := c.unlocked; i < c.asked; i++ {
		round, c.header.Locked = append(round, c.parts[i].request(kv.OpPrepare, header)), append(c.header.Locked, c.parts[i].span)
	}
	return round
}

// Accept implements route.Procedure.
func (c *Commit) Accept(replies []kv.Reply) {
	reply := &replies[0]
	switch {
	case c.undo != nil:
		c.undo.Accept(replies)
	case c.asking == kv.OpPrepare:
		c.prepared(replies)
	case c.asking == kv.OpLocate && reply.Code == kv.OK:
	case reply.Code == kv.Repeated:
		c.finish(reply.Revision, nil)
	case c.asking == kv.OpAbort && reply.Code == kv.OK:
		c.finish(0, c.failure)
	case c.asking == kv.OpTxn && reply.Code == kv.OK:
		c.finish(reply.Revision, nil)
		c.asking = kv.OpResolve
	case reply.Code == kv.Straddles || reply.Code == kv.Overtaken:
		c.startAgain(reply.Code)
	case c.asking == kv.OpTxn:
		c.finish(0, c.explain(&c.parts[0], reply))
	default:
		c.finish(0, reply.Err())
	}
}

func (c *Commit) prepared(replies []kv.Reply) {
	again := kv.OK
	for i := range replies {
		switch reply := &replies[i]; reply.Code {
		case kv.OK:
			if c.header.ReadBytes += reply.Number; c.header.Deadline == 0 || reply.Revision+kv.CommitWithin < c.header.Deadline {
				c.header.Deadline = reply.Revision + kv.CommitWithin
			}
		case kv.Straddles, kv.Overtaken:
			again = max(again, reply.Code)
		case kv.UnknownOutcome:
			c.finish(0, kv.Errorf(kv.Unavailable, "failed with no effect: a range did not answer (%s)", reply.Value))
			return
		default:
			c.failure = c.explain(&c.parts[c.unlocked+i], reply)
		}
	}
	if c.header.ReadBytes > kv.MaxTxnBytes {
		c.failure = errTooMuchRead
	}
	switch {
	case c.failure != nil && c.txn.Once.Client == 0:
		c.finish(0, c.failure)
	case c.failure != nil:
	case again != kv.OK:
		c.startAgain(again)
	case c.guard && c.unlocked == 0:
		c.finish(0, nil)
	}
}

func (c *Commit) finish(revision kv.Revision, err error) {
	c.Revision, c.Err, c.finished = revision, err, true
}

func (c *Commit) startAgain(why kv.Code) {
	if c.attempts++; c.attempts == maxAttempts {
		c.finish(0, kv.Errorf(kv.Unavailable, "failed with no effect: the transaction was overtaken %d times", maxAttempts))
		return
	}
	c.ordered = c.ordered || why == kv.Overtaken
	c.undo = &Settlement{rangeEnd: c.env.RangeEnd, txn: c.header, spans: slices.Clone(c.header.Locked)}
}

// Cleanup returns what is left to do once the outcome is known, or nil. Readers
// of the transaction's keys wait for it, and finish it themselves if it is never run.
func (c *Commit) Cleanup() route.Procedure {
	if len(c.header.Locked) == 0 {
		return nil
	}
	s := &Settlement{rangeEnd: c.env.RangeEnd, txn: c.header, spans: slices.Clone(c.header.Locked)}
	if c.asking == kv.OpResolve {
		s.revision, s.forget = c.Revision, true
	} else if c.asking == kv.OpTxn && kv.CodeOf(c.Err) == kv.UnknownOutcome {
		s.undecided, s.forget = true, true
	}
	return s
}

// Renewal returns what keeps a guard from counting as abandoned.
func (c *Commit) Renewal() route.Procedure {
	return &Settlement{rangeEnd: c.env.RangeEnd, txn: c.header, spans: slices.Clone(c.header.Locked), renews: true}
}

// Recall returns the revision at which a repeat of a transaction that has a Once committed, or zero.
func Recall(t kv.Txn, do func(kv.Request) kv.Reply) (kv.Revision, error) {
	home := t.Steps[0].Key
	for i := range t.Steps {
		home = min(home, t.Steps[i].Key)
	}
	// Whatever is asked of the home, it first looks for a repeat. This changes nothing.
	reply := do((&part{span: kv.Span{Start: home, End: home + "\x00"}}).request(kv.OpRenew, kv.Txn{Once: t.Once}))
	if reply.Code == kv.Repeated {
		return reply.Revision, nil
	}
	return 0, reply.Err()
}

// Crossed reports whether the transaction was in several ranges.
func (c *Commit) Crossed() bool { return len(c.parts) > 1 }

var errTooMuchRead = kv.Errorf(kv.TooLarge, "the transaction's gets return over the limit of %d bytes (16 MiB)", kv.MaxTxnBytes)

func (c *Commit) explain(p *part, reply *kv.Reply) error {
	if reply.Code == kv.Uncovered || reply.Code == kv.Guarded || len(reply.Value) > 0 || reply.Number < 0 || int(reply.Number) >= len(p.steps) {
		return reply.Err()
	}
	if c.Failed = int(reply.Number); p.index != nil {
		c.Failed = p.index[c.Failed]
	}
	return StepError(c.txn.Steps, c.Failed, reply.Code, reply.Revision)
}

// StepError says why a step failed, given the revision that its key was at.
func StepError(steps []kv.Step, i int, code kv.Code, revision kv.Revision) error {
	switch code {
	case kv.Conflict:
		return kv.Errorf(code, "conflict: %.80q has changed since the transaction read it", kv.UserKey(steps[i].Key))
	case kv.TooLarge:
		return kv.Blame(steps, i, errTooMuchRead)
	case kv.Refused:
		return kv.Errorf(code, "%.80q has a TTL, and a striped counter cannot", kv.UserKey(steps[i].Key))
	case kv.Overflow:
		return kv.Blame(steps, i, kv.Errorf(code, "the counter would leave the range of a signed 64-bit number or, if it is striped, come within 2^62 of that"))
	default:
		return kv.Blame(steps, i, (&kv.Reply{Code: code, Revision: revision}).Err())
	}
}
