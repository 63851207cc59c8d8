package sim

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

// meter counts a caller's round trips, and the most bytes that one brings.
type meter struct {
	access.Driver
	trips, most int
}

func (m *meter) Do(request kv.Request) kv.Reply { return m.Ask([]kv.Request{request})[0] }

func (m *meter) Ask(round []kv.Request) []kv.Reply {
	replies, bytes := m.Driver.Ask(round), 0
	for i := range replies {
		bytes += len(replies[i].Value)
	}
	m.trips, m.most = m.trips+1, max(m.most, bytes)
	return replies
}

func (cl *Client) metered(body func(access.Caller)) (m meter) {
	cl.Call(func(c access.Caller) {
		m.Driver = c.Driver
		body(access.Caller{Driver: &m})
	})
	return m
}

func eraseOperation(prefix string) kv.Operation {
	return kv.Operation{Op: kv.OpErase, Keys: kv.Selection{Prefix: prefix}}
}

func indexedCluster(t *testing.T, seed uint64, specs ...kv.IndexSpec) (*Cluster, *Client) {
	c := New(t, Options{Seed: seed, Nodes: 3})
	client := c.NewClient()
	client.createIndexes(plainKeyspace, specs...)
	return c, client
}

func TestTransactionsThatNumberRowsInTurnNeverMeetADuplicate(t *testing.T) {
	c, _ := indexedCluster(t, 1, uniqueIndex)
	const writers = 4
	done := 0
	for writer := range writers {
		c.NewClient().Spawn(func(caller access.Caller) {
			for i := range 20 {
				_, err := caller.Transact(func(tx *access.Tx) error {
					n, err := tx.Incr("", "next", 1)
					if err != nil {
						return err
					}
					return tx.Write("", putOperation(fmt.Sprint(writer, "/", i), withTerm(int(n))))
				})
				c.must(err)
			}
			done++
		})
	}
	c.RunUntil("the writers are done", func() bool { return done == writers })
}

func TestAnIndexedRowCanBeErasedAndIncrementedAtOnce(t *testing.T) {
	c, client := indexedCluster(t, 1, globalIndex)
	c.must(client.apply("", putOperation("p/k", withTerm(1))))
	c.must(client.apply("", eraseOperation("p/"), kv.Operation{Op: kv.OpIncr, Key: "p/k", Delta: 1}))
	expect(c, "the counter", client.Get("p/k"), "1")
}

func TestALocalIndexThatIsMadeAgainAnswersByItsNewField(t *testing.T) {
	c, operator := indexedCluster(t, 1, localIndex)
	stale := c.NewClient()
	c.must(stale.apply("", putOperation("old", withTerm(1)), putOperation("new", `{"other":1}`)))
	keys, err := stale.query("", 0)
	c.must(err)
	expect(c, "the rows at first", keys, "old")
	operator.Do(kv.Request{Op: kv.OpDropIndex, Value: kv.JSON(kv.IndexSpec{Keyspace: plainKeyspace, Name: indexName})})
	operator.createIndexes(plainKeyspace)
	operator.createIndexes(plainKeyspace, kv.IndexSpec{Name: indexName, Field: "other", Local: true})
	keys, err = stale.query("", 0)
	c.must(err)
	expect(c, "the rows", keys, "new")
}

func TestUsersCannotNameTheKeyspaceOfAnIndex(t *testing.T) {
	c, client := indexedCluster(t, 1, uniqueIndex)
	_, x := client.index(plainKeyspace)
	err := client.apply(client.router.Catalog().Keyspace(x.ID).Name, putOperation("key", ""))
	expect(c, "the outcome", kv.CodeOf(err), kv.NoKeyspace)
}

func TestAUniqueIndexIsBuiltWhileTermsPassFromRowToRow(t *testing.T) {
	for seed := uint64(30); seed < 36; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c, client := indexedCluster(t, seed+1)
			for writer := range 6 {
				c.NewClient().Spawn(func(caller access.Caller) {
					for i := range 40 {
						_, err := caller.Apply(access.Batch{Operations: []kv.Operation{
							{Op: kv.OpDelete, Key: fmt.Sprint("k", i, "/", writer)}, putOperation(fmt.Sprint("k", i+1, "/", writer), withTerm(writer)),
						}})
						c.must(err)
					}
				})
			}
			client.Call(func(caller access.Caller) { caller.Pause(time.Duration(20+seed) * time.Millisecond) })
			client.createIndexes(plainKeyspace, uniqueIndex)
			_, x := client.index(plainKeyspace)
			expect(c, "the failure", x.Failure, "")
		})
	}
}

func TestAQueryHoldsLittleWhenLargeRowsFollowSmallOnes(t *testing.T) {
	const small, large = 16, 24
	c, client := indexedCluster(t, 1, globalIndex)
	for i := range small + large {
		c.must(client.apply("", putOperation(fmt.Sprintf("%02d", i), withTerm(1)+strings.Repeat(" ", min(i/small, 1)<<19))))
	}
	m := client.metered(func(caller access.Caller) {
		rows, _, err := collect(caller.Query(access.Query{Index: indexName, Terms: []kv.Sieve{{}}}))
		c.must(err)
		expect(c, "the rows", len(rows), small+large)
	})
	if m.most > 8<<20 {
		t.Errorf("one round brought %d bytes", m.most)
	}
}

func TestALimitedQueryPassesOverStaleEntriesInFewRoundTrips(t *testing.T) {
	c, client := indexedCluster(t, 1, globalIndex)
	puts := []kv.Operation{putOperation("y", withTerm(1)), putOperation("z", withTerm(1))}
	for i := range 500 {
		puts = append(puts, putOperation(fmt.Sprint("p/", i), withTerm(1)))
	}
	c.must(client.apply("", puts...))
	c.must(client.apply("", eraseOperation("p/")))
	m := client.metered(func(caller access.Caller) {
		rows, _, err := collect(caller.Query(access.Query{Index: indexName, Terms: []kv.Sieve{{}}, Limit: 1}))
		c.must(err)
		expect(c, "the rows", keysOf(rows), "y")
	})
	if m.trips > 40 {
		t.Errorf("it took %d round trips", m.trips)
	}
}

func TestAConnectedCallerComesToUseAddedStripes(t *testing.T) {
	c, operator := indexedCluster(t, 1)
	counting := c.NewClient()
	for _, stripes := range []int{2, 8} {
		operator.Call(func(caller access.Caller) { c.must(caller.Stripe("", "n", stripes)) })
		for range 150 {
			counting.point(access.Point{Op: kv.OpIncr, Flags: kv.KeysOnly, Key: "n", Delta: 1})
		}
	}
	if last := operator.Do(kv.Request{Op: kv.OpGet, Key: kv.Default.ID.Stripes().PartitionKey(7, "n")}); string(last.Value) == "0" {
		t.Error("the last stripe took no increment")
	}
	expect(c, "the counter", string(operator.point(access.Point{Op: kv.OpGet, Key: "n"}).Value), "300")
}

func TestAScatterTakesRoundsInStepWithItsRowsUntilABudgetIsSet(t *testing.T) {
	const keys, valueBytes = 6000, 4 << 10
	c, client := indexedCluster(t, 1)
	client.Do(kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(kv.KeyspaceSpec{Name: "wide", Scheme: kv.HashScheme, Buckets: 48})})
	var puts []kv.Operation
	for i := range keys {
		if puts = append(puts, putOperation(fmt.Sprint(i), strings.Repeat("x", valueBytes))); len(puts) == 1000 {
			c.must(client.apply("wide", puts...))
			puts = nil
		}
	}
	listing := access.Listing{Keyspace: "wide", Limit: math.MaxInt64}
	m := client.metered(func(caller access.Caller) {
		rows, _, err := collect(caller.Scan(listing))
		c.must(err)
		expect(c, "the rows", len(rows), keys)
	})
	if m.trips > 20 || m.most > 9<<20 {
		t.Errorf("it took %d round trips, of up to %d bytes", m.trips, m.most)
	}

	c.NewClient().Do(kv.Request{Op: kv.OpAlterKeyspace, Value: kv.JSON(kv.KeyspaceChange{Name: "wide", MaxFanout: new(1)})})
	client.Call(func(caller access.Caller) {
		caller.Pause(5 * time.Second)
		caller.Point(&access.Point{Keyspace: "wide", Op: kv.OpGet, Key: "0"})
		caller.Pause(time.Second)
		_, _, err := collect(caller.Scan(listing))
		expect(c, "the outcome for a caller that was connected", kv.CodeOf(err), kv.TooWide)
	})
}

func TestAnEntryThatARangeLeftBeforeItHeardOfTheIndexIsScrubbed(t *testing.T) {
	c, client := indexedCluster(t, 1)
	client.Do(kv.Request{Op: kv.OpCreateIndex, Value: kv.JSON(kv.IndexSpec{Keyspace: plainKeyspace, Name: indexName, Field: "n"})})
	keyspace, x := client.index(plainKeyspace)
	entry, _ := x.Entry(kv.ParseTerm("1"), "gone")
	client.Do(kv.Request{Op: kv.OpPut, Key: entry})
	client.Call(func(caller access.Caller) {
		caller.Pause(5 * time.Second)
		_, extra, err := caller.Verify(keyspace, x)
		c.must(err)
		expect(c, "the stray entries", extra.Count, 0)
	})
}

// cutOff is a caller that cannot reach the system range.
type cutOff struct{ access.Driver }

func (c cutOff) Do(request kv.Request) kv.Reply {
	if request.Op == kv.OpOverview {
		return kv.Reply{Code: kv.Unavailable}
	}
	return c.Driver.Do(request)
}

func TestAWriteToADroppedIndexIsNotBlamedOnItsKeyspace(t *testing.T) {
	c, stale := indexedCluster(t, 1, globalIndex)
	operator := c.NewClient()
	operator.Do(kv.Request{Op: kv.OpDropIndex, Value: kv.JSON(kv.IndexSpec{Keyspace: plainKeyspace, Name: indexName})})
	operator.createIndexes(plainKeyspace)
	stale.Call(func(caller access.Caller) {
		put := pointPut("key", withTerm(1))
		expect(c, "the outcome", access.Caller{Driver: cutOff{caller.Driver}}.Point(&put).Code, kv.Unavailable)
	})
}
