package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

const (
	plainKeyspace = kv.DefaultKeyspaceName
	indexName     = "by-n"
)

var (
	globalIndex = kv.IndexSpec{Name: indexName, Field: "n"}
	uniqueIndex = kv.IndexSpec{Name: indexName, Field: "n", Unique: true}
	localIndex  = kv.IndexSpec{Name: indexName, Field: "n", Local: true}
)

// withTerm returns a value that the indexes have under n.
func withTerm(n int) string { return fmt.Sprintf(`{"n":%d}`, n) }

func pointPut(key, value string) access.Point {
	return access.Point{Op: kv.OpPut, Key: key, Value: []byte(value)}
}

func putOperation(key, value string) kv.Operation {
	return kv.Operation{Op: kv.OpPut, Key: key, Value: []byte(value)}
}

func (cl *Client) point(p access.Point) (reply kv.Reply) {
	cl.Call(func(c access.Caller) { reply = c.Point(&p) })
	return reply
}

func (cl *Client) apply(keyspace string, operations ...kv.Operation) (err error) {
	cl.Call(func(c access.Caller) { _, err = c.Apply(access.Batch{Keyspace: keyspace, Operations: operations}) })
	return err
}

// index returns a keyspace and its index as they are now.
func (cl *Client) index(name string) (keyspace *kv.Keyspace, x *kv.Index) {
	cl.Call(func(c access.Caller) {
		catalog, err := c.Refresh()
		cl.cluster.must(err)
		keyspace, err = catalog.KeyspaceNamed(name)
		cl.cluster.must(err)
		x, err = keyspace.Index(indexName)
		cl.cluster.must(err)
	})
	return keyspace, x
}

func keysOf(rows []kv.Row) string {
	keys := make([]string, len(rows))
	for i := range rows {
		keys[i] = rows[i].Key
	}
	return strings.Join(keys, " ")
}

// query returns the keys of all that a keyspace's index has at a revision, in its order.
func (cl *Client) query(keyspace string, at kv.Revision) (keys string, err error) {
	terms, err := kv.ParseQuery(nil, "", "")
	cl.cluster.must(err)
	cl.Call(func(c access.Caller) {
		var rows []kv.Row
		rows, _, err = collect(c.Query(access.Query{Keyspace: keyspace, Index: indexName, Terms: terms, At: at}))
		keys = keysOf(rows)
	})
	return keys, err
}

func (cl *Client) wantIndexed(at kv.Revision, want string) {
	cl.cluster.t.Helper()
	keys, err := cl.query(plainKeyspace, at)
	cl.cluster.must(err)
	expect(cl.cluster, "the keys in the index", keys, want)
}

func (cl *Client) verify(name string) (missing, extra access.Mismatches) {
	keyspace, x := cl.index(name)
	var err error
	cl.Call(func(c access.Caller) { missing, extra, err = c.Verify(keyspace, x) })
	cl.cluster.must(err)
	return missing, extra
}

func (cl *Client) wantExactIndex(keyspace string) {
	cl.cluster.t.Helper()
	missing, extra := cl.verify(keyspace)
	expect(cl.cluster, "the missing entries", missing, access.Mismatches{})
	expect(cl.cluster, "the stray entries", extra, access.Mismatches{})
}

// race runs a body for each of some clients of their own, all at once.
func (c *Cluster) race(clients int, body func(i int, caller access.Caller)) {
	c.t.Helper()
	running := clients
	for i := range clients {
		c.NewClient().Spawn(func(caller access.Caller) {
			_, err := caller.Refresh()
			c.must(err)
			body(i, caller)
			running--
		})
	}
	c.RunUntil("the race is over", func() bool { return running == 0 })
}

func TestAWriterWithAStaleCatalogKeepsAGlobalIndex(t *testing.T) {
	for name, write := range map[string]struct {
		do   func(*Client) error
		want string
	}{
		"a put": {func(cl *Client) error {
			reply := cl.point(pointPut(key, withTerm(0)))
			return reply.Err()
		}, "pear apple"},
		"a delete": {func(cl *Client) error {
			reply := cl.point(access.Point{Op: kv.OpDelete, Key: key})
			return reply.Err()
		}, "apple"},
		"a transaction": {func(cl *Client) error {
			return cl.apply("", putOperation(homeKey, withTerm(4)), putOperation(key, withTerm(3)))
		}, "pear apple"},
	} {
		t.Run(name, func(t *testing.T) {
			c, stale := stage(t, 2)
			stale.Put(homeKey, withTerm(1))
			stale.Put(key, withTerm(2))
			operator := c.NewClient()
			operator.createIndexes(plainKeyspace, globalIndex)
			operator.Split("m") // the new range knows of the index only from its parent
			expect(c, "the writer knows of the index", stale.router.Catalog().Keyspace(kv.DefaultKeyspace).KeepsEntries(), false)
			c.must(write.do(stale))
			operator.wantExactIndex(plainKeyspace)
			operator.wantIndexed(0, write.want)
		})
	}
}

func TestRacingWritersOfOneRowLeaveItOneEntry(t *testing.T) {
	c, client := stage(t, 2)
	client.createIndexes(plainKeyspace, globalIndex)
	c.race(4, func(i int, caller access.Caller) {
		c.wantCode(caller.Point(new(pointPut(key, withTerm(i)))), kv.OK)
	})
	client.wantExactIndex(plainKeyspace)
	client.wantIndexed(0, key)
}

func TestOfTwoRowsThatRaceForAUniqueTermOnlyOneIsWritten(t *testing.T) {
	c, client := stageTwoRanges(t)
	client.createIndexes(plainKeyspace, uniqueIndex)
	for term := range 5 {
		keys, codes := []string{fmt.Sprint(homeKey, term), fmt.Sprint(key, term)}, make([]kv.Code, 2)
		c.race(2, func(i int, caller access.Caller) {
			codes[i] = caller.Point(new(pointPut(keys[i], withTerm(term)))).Code
		})
		winner := slices.Index(codes, kv.OK)
		if winner < 0 || codes[1-winner] != kv.Duplicate {
			t.Fatalf("the writers of term %d ended with %v", term, codes)
		}
		expect(c, "the winner's row", client.Get(keys[winner]), withTerm(term))
		expect(c, "the loser's row", client.Get(keys[1-winner]), "")
	}
	client.wantExactIndex(plainKeyspace)
}

func TestARepeatedPutOfAnIndexedRowAppliesOnce(t *testing.T) {
	c, client := stage(t, 2)
	client.createIndexes(plainKeyspace, globalIndex)
	put := pointPut(key, withTerm(1))
	put.Once = "first"
	first := client.point(put)
	c.wantCode(first, kv.OK)
	c.wantCode(client.point(pointPut(key, withTerm(2))), kv.OK)
	expect(c, "the repeat's revision", client.point(put).Revision, first.Revision)
	expect(c, "the value", client.Get(key), withTerm(2))
	client.wantExactIndex(plainKeyspace)
}

func TestAnIndexBuildResumesAfterItsNodeCrashes(t *testing.T) {
	// A page ends with its range, so this many take more than one round of work.
	const buckets, rows = 40, 200
	c, client := stage(t, 2)
	keyspace := client.createHashed(kv.KeyspaceSpec{Buckets: buckets})
	var puts []kv.Operation
	for i := range rows {
		puts = append(puts, putOperation(fmt.Sprint("row", i), withTerm(i)))
	}
	c.must(client.apply(keyspace.Name, puts...))
	spec := uniqueIndex
	spec.Keyspace = keyspace.Name
	client.Do(kv.Request{Op: kv.OpCreateIndex, Value: kv.JSON(spec)})
	await := func(what string, reached func(*kv.Index) bool) *kv.Index {
		for deadline := c.Now() + 8*time.Second; c.Now() < deadline; c.Run(10 * time.Millisecond) {
			if _, x := client.index(keyspace.Name); reached(x) {
				return x
			}
		}
		c.Failf("the build never %s", what)
		return nil
	}
	x := await("stores its progress", func(x *kv.Index) bool { return x.Built != "" })
	_, err := client.query(keyspace.Name, 0)
	expect(c, "a query of half an index", kv.CodeOf(err), kv.Refused)

	entries, _ := c.Node(1).Replica(kv.Point{Key: x.Seal()})
	c.RunUntil("the build holds locks again", func() bool {
		state, _ := c.Node(1).State(entries.ID)
		return state.Pending.Write != 0
	})
	c.Node(2).LosePower()
	x = await("ends", func(x *kv.Index) bool { return x.State != kv.IndexBuilding })
	expect(c, "its state", x.State, kv.IndexReady)
	expect(c, "the rows that it counted", x.Rows, rows)
	client.wantExactIndex(keyspace.Name)
}

func TestAnIndexBuildLeavesNoEntryOfARowThatChangesUnderIt(t *testing.T) {
	c, client := stage(t, 2)
	const writers = 6
	for i := range writers {
		client.Split(fmt.Sprint("row", i+1)) // so that each row has a page of its own
	}
	built := false
	c.race(1+writers, func(i int, caller access.Caller) {
		for n := 0; i > 0 && !built; n++ {
			c.wantCode(caller.Point(new(pointPut(fmt.Sprint("row", i), withTerm(n)))), kv.OK)
		}
		if i == 0 {
			c.wantCode(caller.Do(kv.Request{Op: kv.OpCreateIndex, Value: kv.JSON(kv.IndexSpec{Keyspace: plainKeyspace, Name: indexName, Field: "n"})}), kv.OK)
		}
		for ; !built; caller.Pause(10 * time.Millisecond) {
			catalog, err := caller.Refresh()
			c.must(err)
			built = !catalog.Keyspace(kv.DefaultKeyspace).Unsettled()
		}
	})
	client.wantExactIndex(plainKeyspace)
}

func TestALocalIndexFollowsASplitAMergeAndAMove(t *testing.T) {
	t.Parallel()
	c, client := stageWith(t, Options{Nodes: 4}, 2)
	client.createIndexes(plainKeyspace, localIndex)
	for i, key := range []string{"z", "a", "y", "b"} {
		client.Put(key, withTerm(i))
	}
	whole := client.revision()
	change := func(order kv.Request, want string) {
		t.Helper()
		c.wantCode(c.order(order), kv.OK)
		client.wantIndexed(0, want)
		c.CheckSettled()
		client.wantIndexed(0, want)
		client.wantIndexed(whole, "z a y b")
	}
	change(kv.Request{Op: kv.OpSplit, Key: Key("m")}, "z a y b")
	client.Put("z", withTerm(9))
	client.Put("x", withTerm(-1))
	client.Do(kv.Request{Op: kv.OpDelete, Key: Key("y")})
	change(c.mergeOrder("a"), "x a b z")
	change(moveOrder(Key("a"), 3, 4), "x a b z")
	client.Lead(Key("a"), 4)
	client.wantIndexed(0, "x a b z")
}

func TestALocalQueryWaitsForARowThatIsLockedToGainATerm(t *testing.T) {
	c, client := stageTwoRanges(t)
	client.createIndexes(plainKeyspace, localIndex)
	commit := client.NewCommit(putStep(homeKey, withTerm(2)), putStep(key, withTerm(1)))
	client.complete(commit)
	c.must(commit.Err)
	client.wantIndexed(0, "pear apple")
}

func TestVerifyFindsAMissingAndAStrayEntry(t *testing.T) {
	c, client := stage(t, 2)
	client.createIndexes(plainKeyspace, globalIndex)
	c.must(client.apply("", putOperation("a", withTerm(1)), putOperation("b", withTerm(2)), putOperation("c", withTerm(3))))
	client.wantExactIndex(plainKeyspace)

	_, x := client.index(plainKeyspace)
	lost, _ := x.Entry(x.Field.Of([]byte(withTerm(2))), "b")
	stray, _ := x.Entry(x.Field.Of([]byte(withTerm(0))), "c")
	client.Do(kv.Request{Op: kv.OpDelete, Key: lost})
	client.Do(kv.Request{Op: kv.OpPut, Key: stray})
	missing, extra := client.verify(plainKeyspace)
	expect(c, "the missing entries", missing, access.Mismatches{Count: 1, First: "b"})
	expect(c, "the stray entries", extra, access.Mismatches{Count: 1, First: "c"})
}

func TestARowThatExpiresOrIsErasedLeavesAGlobalIndex(t *testing.T) {
	expiring := putOperation("doomed", withTerm(1))
	expiring.Delta = int64(time.Millisecond)
	for name, end := range map[string]kv.Operation{
		"expiry":  expiring,
		"erasure": {Step: kv.Step{Op: kv.OpErase}, Keys: kv.Selection{Prefix: "doom"}},
	} {
		t.Run(name, func(t *testing.T) {
			c, client := stage(t, 2)
			client.createIndexes(plainKeyspace, uniqueIndex)
			c.must(client.apply("", putOperation("doomed", withTerm(1)), putOperation("kept", withTerm(2))))
			c.must(client.apply("", end))
			for began := c.Now(); client.Get("doomed") != ""; c.Run(10 * time.Millisecond) {
				expect(c, "the row is overdue", c.Now()-began > 2*time.Second, false)
			}
			client.wantIndexed(0, "kept")
			c.Run(75 * time.Second) // scrubs are a minute apart, and the first followed the build
			client.wantExactIndex(plainKeyspace)
			c.must(client.apply("", putOperation("heir", withTerm(1))))
			client.wantIndexed(0, "heir kept")
		})
	}
}
