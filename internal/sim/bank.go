package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

const (
	tellers     = 3
	tellerPause = 400 * time.Millisecond
	// A key with leaseMark expires after leaseTTL, and is deleted in no other way.
	accountMark, leaseMark, scrapMark = "~account", "~lease", "~scrap"
	leaseTTL                          = 700 * time.Millisecond
)

// Bank is tellers who run transactions on keys that lie between a Workload's
// groups, and a Mirror of the whole keyspace. The accounts always sum to zero.
type Bank struct {
	cluster *Cluster
	mirror  *Mirror
	groups  int
	running int
	stopped bool
	// latest is the highest revision that a teller has been told of.
	latest kv.Revision
	counts map[string]int
}

// OpenBank starts the tellers.
func (c *Cluster) OpenBank(groups int) *Bank {
	b := &Bank{cluster: c, mirror: c.StartMirror(), groups: groups, running: tellers, counts: map[string]int{}}
	for range tellers {
		b.loop(c.NewClient())
	}
	return b
}

func (b *Bank) anyKey(mark string) string {
	return Key(fmt.Sprintf("g%03d%s%d", b.cluster.Rand.IntN(b.groups), mark, b.cluster.Rand.IntN(2)))
}

func (b *Bank) loop(client *Client) {
	c := b.cluster
	if b.stopped {
		b.running--
		return
	}
	next := func() { c.After(c.Between(0, tellerPause), func() { b.loop(client) }) }
	from, to, amount := b.anyKey(accountMark), b.anyKey(accountMark), 1+c.Rand.Int64N(9)
	switch roll := c.Rand.IntN(8); {
	case roll < 2:
		b.audit(client, next)
	case roll < 5 && from != to:
		b.readAndTransfer(client, from, to, amount, next)
	default:
		scrap := kv.Prefixed(strings.TrimRight(b.anyKey(scrapMark), "01"))
		extras := []kv.Step{
			{Op: kv.OpPut, Key: b.anyKey(leaseMark), Delta: int64(leaseTTL)},
			{Op: kv.OpPut, Key: b.anyKey(scrapMark)},
			{Op: kv.OpErase, Key: scrap.Start, End: scrap.End},
		}
		b.commit(client, next, kv.Step{Op: kv.OpIncr, Key: from, Delta: -amount}, kv.Step{Op: kv.OpIncr, Key: to, Delta: amount}, extras[c.Rand.IntN(len(extras))])
	}
}

func balance(row kv.Row) int64 {
	n, _ := strconv.ParseInt(string(row.Value), 10, 64) // an absent account has nothing
	return n
}

// readAndTransfer writes balances computed from earlier reads, so a missed conflict changes the total.
func (b *Bank) readAndTransfer(client *Client, from, to string, amount int64, next func()) {
	read := txn.ReadOnly([]kv.Step{{Op: kv.OpGet, Key: from}, {Op: kv.OpGet, Key: to}}, 0)
	client.Perform(read, func() {
		if read.Err != nil {
			next()
			return
		}
		b.commit(client, next,
			kv.Step{Op: kv.OpUnchanged, Key: from, Revision: read.Revision}, kv.Step{Op: kv.OpUnchanged, Key: to, Revision: read.Revision},
			kv.Step{Op: kv.OpPut, Key: from, Value: strconv.AppendInt(nil, balance(read.Rows[0])-amount, 10)},
			kv.Step{Op: kv.OpPut, Key: to, Value: strconv.AppendInt(nil, balance(read.Rows[1])+amount, 10)})
	})
}

// mortal is a procedure whose client may crash between any two rounds.
type mortal struct {
	route.Procedure
	cluster *Cluster
	// risk is the chance of a crash before each round.
	risk    float64
	crashed bool
}

func (m *mortal) Next() []kv.Request {
	if m.crashed = m.cluster.happens(m.risk); m.crashed {
		return nil
	}
	return m.Procedure.Next()
}

func (b *Bank) commit(client *Client, next func(), steps ...kv.Step) {
	commit, before := client.NewCommit(steps...), b.latest
	run := &mortal{Procedure: commit, cluster: b.cluster, risk: 0.03}
	client.Perform(run, func() {
		defer next()
		switch code := kv.CodeOf(commit.Err); {
		case run.crashed:
			b.counts["transaction abandoned"]++
			return
		case code == kv.OK && commit.Revision <= before:
			b.cluster.Failf("a transaction committed at %d, though it began after one at %d had finished", commit.Revision, before)
		case code == kv.OK:
			b.counts["transaction committed"]++
			b.latest = max(b.latest, commit.Revision)
		case code == kv.Conflict:
			b.counts["transaction in conflict"]++
		case code == kv.Invalid || code == kv.NotCounter:
			b.cluster.Failf("a transaction failed: %v", commit.Err)
		}
		client.Perform(commit.Cleanup(), func() {})
	})
}

func (b *Bank) audit(client *Client, next func()) {
	before := b.latest
	client.GoScan(route.Scan{Span: everything, Stamped: b.cluster.happens(0.5)}, func(rows []kv.Row, reply kv.Reply) {
		if reply.Code == kv.OK {
			b.checkTotal(rows)
			if reply.Revision != 0 && reply.Revision < before {
				b.cluster.Failf("a snapshot at %d began after a commit at %d had finished", reply.Revision, before)
			}
			b.counts["audit"]++
		}
		next()
	})
}

func (b *Bank) checkTotal(rows []kv.Row) {
	var total int64
	var accounts []string
	for _, row := range rows {
		if strings.Contains(row.Key, accountMark) {
			total, accounts = total+balance(row), append(accounts, fmt.Sprintf("%s=%s@%d", row.Key, row.Value, row.Revision))
		}
	}
	if total != 0 {
		b.cluster.Failf("a snapshot's accounts sum to %d: %v", total, accounts)
	}
}

// Stop lets each teller end its transaction, and begin no other.
func (b *Bank) Stop() { b.stopped = true }

// Finish waits until every lease has expired, checks the accounts and the mirror
// once more, and adds to the counts. No one else may be writing.
func (b *Bank) Finish(counts map[string]int) {
	c := b.cluster
	c.t.Helper()
	c.RunUntil("the tellers have stopped", func() bool { return b.running == 0 })
	client := c.NewClient()
	for deadline := c.now + patience; ; c.Run(leaseTTL) {
		rows, leases := client.Scan(route.Scan{Span: everything}), 0
		b.checkTotal(rows)
		for _, row := range rows {
			leases += strings.Count(row.Key, leaseMark)
		}
		if leases == 0 {
			break
		} else if c.now > deadline {
			c.Failf("%d keys never expire\n%s", leases, c.Describe())
		}
	}
	b.mirror.Finish(counts)
	for name, n := range b.counts {
		counts[name] += n
	}
}
