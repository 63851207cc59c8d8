package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// sortedMap is what a keyspace of any scheme must act as. It does each operation on both, and compares.
type sortedMap struct {
	access.Caller
	cluster  *Cluster
	keyspace *kv.Keyspace
	rows     map[string]string
	// past is rows as of pastAt.
	past   map[string]string
	pastAt kv.Revision
}

func (m *sortedMap) roll(n int) int { return m.cluster.Rand.IntN(n) }

func (m *sortedMap) anyKey() string {
	parts := []string{"a", "b", "c/", "d/", "\x00", "\xff"}
	var key string
	for range 1 + m.roll(3) {
		key += parts[m.roll(len(parts))]
	}
	return key
}

func (m *sortedMap) anyValue() string {
	switch m.roll(12) {
	case 0:
		return strings.Repeat("x", m.roll(200_000)) // so that pages end
	case 1, 2, 3:
		return strconv.Itoa(m.roll(100))
	}
	return fmt.Sprintf(`{"n":%d}`, m.roll(24)-12)
}

func (m *sortedMap) anyKeys() (keys kv.Selection) {
	switch a, b := m.anyKey(), m.anyKey(); m.roll(5) {
	case 0:
		keys.Prefix = a
	case 1:
		keys.Start = a
	case 2:
		keys.End = a
	case 3:
		keys.Start, keys.End = min(a, b), max(a, b)
	}
	return keys
}

func selected(rows map[string]string, keys kv.Selection) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rows)), func(key string) bool {
		return !strings.HasPrefix(key, keys.Prefix) || key < keys.Start || keys.End != "" && key >= keys.End
	})
}

func (m *sortedMap) same(what string, got, want any) {
	if g, w := fmt.Sprintf("%.30q", got), fmt.Sprintf("%.30q", want); g != w {
		m.cluster.Failf("%s gave\n%s, want\n%s", what, g, w)
	}
}

func pairs(rows []kv.Row) (all []string) {
	for _, row := range rows {
		all = append(all, row.Key, strconv.Itoa(len(row.Value))+" "+string(row.Value))
	}
	return all
}

func rowsOf(from map[string]string, keys []string, scan route.Scan) (rows []kv.Row) {
	if scan.Reverse {
		slices.Reverse(keys)
	}
	for _, key := range keys[:min(len(keys), int(cmp.Or(scan.Limit, 1<<30)))] {
		if rows = append(rows, kv.Row{Key: key}); !scan.KeysOnly {
			rows[len(rows)-1].Value = []byte(from[key])
		}
	}
	return rows
}

func (m *sortedMap) anyScan() route.Scan {
	return route.Scan{Reverse: m.roll(2) == 0, KeysOnly: m.roll(4) == 0, Limit: int64(m.roll(2) * m.roll(9))}
}

func (m *sortedMap) point() {
	p := access.Point{Keyspace: m.keyspace.Name, Key: m.anyKey()}
	old, exists := m.rows[p.Key]
	want, next := kv.OK, ""
	switch m.roll(8) {
	case 0:
		if p.Op = kv.OpGet; !exists {
			want = kv.NotFound
		}
	case 1:
		p.Op = kv.OpDelete
	case 2, 3:
		n, err := strconv.Atoi(cmp.Or(old, map[bool]string{false: "0"}[exists]))
		if p.Op, p.Delta, next = kv.OpIncr, 3, strconv.Itoa(n+3); err != nil {
			want = kv.NotCounter
		}
	case 4:
		p.Flags, p.Revision = kv.IfRevision, m.Point(&access.Point{Keyspace: p.Keyspace, Op: kv.OpGet, Key: p.Key}).Revision
		if m.roll(2) == 0 {
			p.Revision, want = p.Revision+1, kv.ConditionFailed
		}
		fallthrough
	default:
		p.Op, next = kv.OpPut, m.anyValue()
		p.Value = []byte(next)
	}
	reply := m.Point(&p)
	switch m.same(fmt.Sprintf("operation %d on %q", p.Op, p.Key), reply.Code.String(), want.String()); {
	case want != kv.OK:
	case p.Op == kv.OpGet:
		m.same("a get", string(reply.Value), old)
	case p.Op == kv.OpDelete:
		delete(m.rows, p.Key)
	case p.Op == kv.OpIncr:
		m.same("an increment", strconv.FormatInt(reply.Number, 10), next)
		fallthrough
	default:
		m.rows[p.Key] = next
	}
}

func (m *sortedMap) scan() {
	l, from := access.Listing{Keyspace: m.keyspace.Name, Keys: m.anyKeys(), Scan: m.anyScan()}, m.rows
	if m.roll(4) == 0 {
		l.At, from = m.pastAt, m.past
	}
	rows, _, err := collect(m.Scan(l))
	m.cluster.must(err)
	m.same(fmt.Sprintf("the scan %+v", l), pairs(rows), pairs(rowsOf(from, selected(from, l.Keys), l.Scan)))
}

// list pages through a folded listing.
func (m *sortedMap) list() {
	l := access.Listing{Keyspace: m.keyspace.Name, Keys: m.anyKeys(), Scan: m.anyScan()}
	l.Prefix, l.Delimiter, l.KeysOnly = l.Keys.Prefix, "/", true
	want := selected(m.rows, l.Keys)
	for i, key := range want {
		if before, _, found := strings.Cut(key[len(l.Prefix):], "/"); found {
			want[i] = l.Prefix + before + "/"
		}
	}
	var got []kv.Row
	for {
		page, _, err := collect(m.Scan(l))
		if m.cluster.must(err); len(page) == 0 || len(got) > len(want) {
			break
		}
		got, l.After = append(got, page...), page[len(page)-1].Key
	}
	m.same(fmt.Sprintf("the listing %+v", l), pairs(got), pairs(rowsOf(nil, slices.Compact(want), route.Scan{Reverse: l.Reverse})))
}

// anyWrite makes a write in the model, and returns it.
func (m *sortedMap) anyWrite() kv.Operation {
	op := kv.Operation{Op: kv.OpPut, Key: m.anyKey(), Value: []byte(m.anyValue())}
	switch m.roll(12) {
	case 0:
		op = kv.Operation{Op: kv.OpErase, Keys: kv.Selection{Prefix: op.Key}}
		for _, key := range selected(m.rows, op.Keys) {
			delete(m.rows, key)
		}
	case 1, 2:
		op.Op, op.Value = kv.OpDelete, nil
		delete(m.rows, op.Key)
	default:
		m.rows[op.Key] = string(op.Value)
	}
	return op
}

func (m *sortedMap) batch() {
	batch, want := access.Batch{Keyspace: m.keyspace.Name}, []string{}
	for range 1 + m.roll(6) {
		if key := m.anyKey(); m.roll(3) == 0 {
			batch.Operations, want = append(batch.Operations, kv.Operation{Op: kv.OpGet, Key: key}), append(want, m.rows[key])
		} else {
			batch.Operations, want = append(batch.Operations, m.anyWrite()), append(want, "")
		}
	}
	outcome, err := m.Apply(batch)
	m.cluster.must(err)
	for i, row := range outcome.Rows {
		m.same(fmt.Sprint("step ", i, " of a batch"), string(row.Value), want[i])
	}
}

func (m *sortedMap) transact() {
	before := m.rows
	_, err := m.Transact(func(tx *access.Tx) error {
		m.rows = maps.Clone(before)
		for range 3 {
			l := access.Listing{Keyspace: m.keyspace.Name, Keys: m.anyKeys(), Scan: m.anyScan()}
			m.cluster.must(tx.Write(m.keyspace.Name, m.anyWrite()))
			var rows []kv.Row
			for row, err := range tx.Scan(l) {
				rows = append(rows, row)
				m.cluster.must(err)
			}
			m.same(fmt.Sprintf("a transaction's scan %+v", l), pairs(rows), pairs(rowsOf(m.rows, selected(m.rows, l.Keys), l.Scan)))
		}
		return nil
	})
	m.cluster.must(err)
}

// watch replays all since the past, which then becomes the present.
func (m *sortedMap) watch() {
	now, err := m.Now()
	m.cluster.must(err)
	keys := m.anyKeys()
	for batch, err := range m.Watch(m.keyspace.Name, keys, m.pastAt) {
		m.cluster.must(err)
		for _, change := range batch.Changes {
			m.same("a watch", selected(map[string]string{change.Key: ""}, keys), []string{change.Key})
			if m.past[change.Key] = string(change.Value); change.Deleted {
				delete(m.past, change.Key)
			}
		}
		if batch.Through >= now {
			break
		}
	}
	m.same(fmt.Sprintf("a watch of %q", keys), pairs(rowsOf(m.past, selected(m.past, keys), route.Scan{})), pairs(rowsOf(m.rows, selected(m.rows, keys), route.Scan{})))
	m.past, m.pastAt = maps.Clone(m.rows), now
}

func (m *sortedMap) query() {
	low, from := m.roll(24)-12, m.rows
	high := low + m.roll(12)
	terms, err := kv.ParseQuery(nil, strconv.Itoa(low), strconv.Itoa(high))
	m.cluster.must(err)
	q := access.Query{Keyspace: m.keyspace.Name, Index: []string{"local", "global"}[m.roll(2)], Terms: terms, Scan: m.anyScan()}
	if m.roll(4) == 0 {
		q.At, from = m.pastAt, m.past
	}
	var want []string
	for n := low; n < high; n++ {
		want = append(want, slices.DeleteFunc(selected(from, kv.Selection{}), func(key string) bool { return from[key] != fmt.Sprintf(`{"n":%d}`, n) })...)
	}
	rows, _, err := collect(m.Query(q))
	m.cluster.must(err)
	m.same(fmt.Sprintf("the query of %s from %d to %d, %+v,", q.Index, low, high, q.Scan), pairs(rows), pairs(rowsOf(from, want, q.Scan)))
}

func (m *sortedMap) stripe() {
	for _, key := range selected(m.rows, m.anyKeys()) {
		if _, err := strconv.Atoi(m.rows[key]); err == nil {
			m.cluster.must(m.Stripe(m.keyspace.Name, key, 1+m.roll(3)))
			return
		}
	}
}

// reshape starts a split, a merge, a move or a change of leader, which goes on beside the next operations.
func (m *sortedMap) reshape(done map[string]int) {
	name, request := m.cluster.anyOrder(m.keyspace.Key(m.anyKey()))
	m.cluster.NewClient().Go(request, func(reply kv.Reply) {
		if reply.Code == kv.OK {
			done[name]++
		}
	})
}

func TestEverySchemeActsAsASortedMap(t *testing.T) {
	for name, spec := range map[string]kv.KeyspaceSpec{
		"range":          {Scheme: kv.RangeScheme},
		"hash":           {Scheme: kv.HashScheme, Buckets: 5},
		"composite hash": {Scheme: kv.HashScheme, Buckets: 5, Separator: "/"},
		"ring":           {Scheme: kv.RingScheme},
		"composite ring": {Scheme: kv.RingScheme, Separator: "/"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, reshaped := New(t, Options{Seed: *firstSeed, Nodes: 4}), map[string]int{}
			client, operations := c.NewClient(), 600
			if spec.Name = "data"; spec.Scheme == kv.RingScheme {
				operations = 200
			}
			client.Do(kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(spec)})
			client.createIndexes(spec.Name, kv.IndexSpec{Name: "local", Field: "n", Local: true}, kv.IndexSpec{Name: "global", Field: "n"})
			m := &sortedMap{cluster: c, rows: map[string]string{}, past: map[string]string{}, pastAt: client.Do(kv.Request{Op: kv.OpNow}).Revision}
			m.keyspace, _ = client.router.Catalog().KeyspaceNamed(spec.Name)
			acts := []func(){m.point, m.point, m.point, m.point, m.point, m.scan, m.scan, m.list, m.batch, m.batch, m.transact, m.watch, m.query, m.query, m.stripe}
			varied := func() bool { return reshaped["split"]+reshaped["placed split"] > 0 && reshaped["move"] > 0 }
			for done := 0; done < operations || !varied() && done < 10*operations; done++ {
				if client.Call(func(caller access.Caller) {
					m.Caller = caller
					acts[m.roll(len(acts))]()
				}); m.roll(5) == 0 {
					m.reshape(reshaped)
				}
			}
			if !varied() {
				t.Errorf("the ranges changed only so: %v", reshaped)
			}
			c.CheckSettled()
		})
	}
}

// createIndexes returns once they are built, or have failed.
func (cl *Client) createIndexes(keyspace string, specs ...kv.IndexSpec) {
	cl.cluster.t.Helper()
	for _, spec := range specs {
		spec.Keyspace = keyspace
		cl.Do(kv.Request{Op: kv.OpCreateIndex, Value: kv.JSON(spec)})
	}
	cl.Call(func(c access.Caller) {
		for unsettled := true; unsettled; c.Pause(settlePoll) {
			catalog, err := c.Refresh()
			unsettled = err != nil || slices.ContainsFunc(catalog.Keyspaces, func(k kv.Keyspace) bool { return k.Unsettled() })
		}
	})
}
