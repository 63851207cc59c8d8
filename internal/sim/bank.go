package sim

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

const (
	tellers     = 3
	tellerPause = 400 * time.Millisecond
	// A key with leaseMark expires after leaseTTL, and is deleted in no other way.
	accountMark, leaseMark, scrapMark = "~account", "~lease", "~scrap"
	leaseTTL                          = 700 * time.Millisecond
)

// bank is tellers who move money between accounts, which always sum to zero.
type bank struct {
	team
	// latest is the highest revision that a teller has been told of.
	latest kv.Revision
}

func openBank(t team) *bank {
	b := &bank{team: t}
	b.start(tellers, tellerPause, b.act)
	return b
}

func (b *bank) act(c access.Caller) {
	random, before := b.cluster.Rand, b.latest
	from, to, amount := b.anyKey(accountMark), b.anyKey(accountMark), 1+random.Int64N(9)
	var revision kv.Revision
	var err error
	switch roll := random.IntN(8); {
	case roll < 2:
		b.audit(c)
		return
	case roll < 5:
		// These balances come of earlier reads, so a missed conflict changes the total.
		revision, err = c.Transact(func(tx *access.Tx) error { return cmp.Or(b.add(tx, from, -amount), b.add(tx, to, amount)) })
	default:
		extras := []kv.Operation{
			{Op: kv.OpPut, Key: b.anyKey(leaseMark), Delta: int64(leaseTTL)},
			{Op: kv.OpPut, Key: b.anyKey(scrapMark)},
			{Op: kv.OpErase, Keys: b.anyPrefix(scrapMark)},
		}
		var outcome access.Outcome
		outcome, err = c.Apply(access.Batch{Keyspace: b.keyspace, Operations: []kv.Operation{
			{Op: kv.OpIncr, Key: from, Delta: -amount}, {Op: kv.OpIncr, Key: to, Delta: amount}, extras[random.IntN(len(extras))],
		}})
		revision = outcome.Revision
	}
	if b.latest = max(b.latest, revision); b.succeeded("transfer", err) && revision <= before {
		b.cluster.Failf("a transaction committed at %d, though it began after one at %d had finished", revision, before)
	}
}

func (b *bank) add(tx *access.Tx, account string, amount int64) error {
	row, err := tx.Get(b.keyspace, account)
	if err != nil && kv.CodeOf(err) != kv.NotFound {
		return err
	}
	return tx.Write(b.keyspace, kv.Operation{Op: kv.OpPut, Key: account, Value: strconv.AppendInt(nil, balance(row)+amount, 10)})
}

func balance(row kv.Row) int64 {
	n, _ := strconv.ParseInt(string(row.Value), 10, 64) // an absent account has nothing
	return n
}

func (b *bank) audit(c access.Caller) {
	before, listing := b.latest, b.everything()
	listing.Stamped = b.cluster.happens(0.5)
	rows, at, err := collect(c.Scan(listing))
	if !b.succeeded("audit", err) {
		return
	}
	if b.checkTotal(rows); at != 0 && at < before {
		b.cluster.Failf("a snapshot at %d began after a commit at %d had finished", at, before)
	}
}

func (b *bank) checkTotal(rows []kv.Row) {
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

// finish waits until every lease has expired, and checks the accounts once more. No one else may be writing.
func (b *bank) finish() {
	c := b.cluster
	c.t.Helper()
	b.awaitStopped()
	client := c.NewClient()
	for deadline := c.now + patience; ; c.Run(leaseTTL) {
		rows, leases := client.Scan(b.everything()), 0
		b.checkTotal(rows)
		for _, row := range rows {
			leases += strings.Count(row.Key, leaseMark)
		}
		if leases == 0 {
			return
		} else if c.now > deadline {
			c.Failf("%d keys never expire\n%s", leases, c.Describe())
		}
	}
}
