package trial

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// MaxNodes bounds the nodes of a supposed cluster.
const MaxNodes = 1000

// Trial is one comparison. Add each key, and then call Finish once.
type Trial struct {
	catalog           *kv.Catalog
	present, proposed *layout
	// requests are the sampled ones. With none, each key counts as one.
	requests     []sampled
	total, moved amount
	sample       sample
}

// Live begins to compare a cluster's keyspace, under its sampled requests, with a new one.
func Live(view *rebalance.View, keyspace *kv.Keyspace, samples []kv.Sampled, spec kv.KeyspaceSpec) (*Trial, error) {
	catalog := &kv.Catalog{Settings: view.Settings, Keyspaces: view.Keyspaces}
	for _, n := range view.Nodes {
		if n.State != kv.Dead {
			catalog.Nodes = append(catalog.Nodes, n.Node)
		}
	}
	t, err := begin(catalog, spec)
	if err != nil {
		return nil, err
	}
	t.present = existing(catalog, keyspace, view.Ranges)
	for _, s := range samples {
		for _, key := range s.Keys {
			if kv.KeyspaceOf(string(key)) == keyspace.ID {
				t.requests = append(t.requests, sampled{key: kv.UserKey(string(key)), work: s.Load.Work / float64(len(s.Keys))})
			}
		}
	}
	return t, nil
}

// Supposed begins to compare the default keyspace of a new cluster of like nodes with a new keyspace.
func Supposed(nodes int, spec kv.KeyspaceSpec) (*Trial, error) {
	if nodes < 1 || nodes > MaxNodes {
		return nil, kv.Errorf(kv.Invalid, "cannot suppose %d nodes: give 1 to %d", nodes, MaxNodes)
	}
	catalog := &kv.Catalog{
		Settings:  kv.DefaultSettings(),
		Keyspaces: []kv.Keyspace{{Scheme: kv.RangeScheme, ID: kv.DefaultKeyspace}},
	}
	catalog.Settings.Replicas = min(catalog.Settings.Replicas, int64(nodes))
	for id := range kv.NodeID(nodes) {
		catalog.Nodes = append(catalog.Nodes, kv.Node{ID: id + 1, Weight: 1})
	}
	t, err := begin(catalog, spec)
	if err == nil {
		t.present = newLayout(catalog, &catalog.Keyspaces[0])
	}
	return t, err
}

func begin(catalog *kv.Catalog, spec kv.KeyspaceSpec) (*Trial, error) {
	if err := spec.CheckScheme(); err != nil {
		return nil, err
	}
	var serial uint32
	for _, k := range catalog.Keyspaces {
		serial = max(serial, k.ID.Serial())
	}
	keyspace := &kv.Keyspace{KeyspaceSpec: spec, ID: spec.Class().ID(serial + 1), UnitWeight: catalog.MeanWeight()}
	proposed, err := created(catalog, keyspace)
	return &Trial{catalog: catalog, proposed: proposed, sample: sample{rand: rand.New(rand.NewPCG(1, 1))}}, err
}

// Add takes a key, and the bytes of its value.
func (t *Trial) Add(key string, valueBytes int) {
	a := amount{keys: 1, bytes: float64(len(key) + valueBytes)}
	if len(t.requests) == 0 {
		a.work = 1
	}
	t.total.add(a)
	t.sample.add(key, a)
	for _, l := range t.layouts() {
		if l.homes != nil {
			l.add(key, a)
		}
	}
	if t.present.homes != nil && t.proposed.homes != nil {
		t.move(key, a)
	}
}

func (t *Trial) layouts() [2]*layout { return [2]*layout{t.present, t.proposed} }

// move counts the replicas of a key that would be on nodes that do not hold it now.
func (t *Trial) move(key string, a amount) {
	holders, copies := t.present.nodesOf(key), 0.0
	for _, id := range t.proposed.nodesOf(key) {
		if !slices.Contains(holders, id) {
			copies++
		}
	}
	t.moved.add(amount{keys: a.keys * min(copies, 1), bytes: a.bytes * copies})
}

// Result compares two layouts.
type Result struct {
	Keys  int64 `json:"keys"`
	Bytes int64 `json:"bytes"`
	Nodes int   `json:"nodes"`
	// Requests counts the sampled ones. If it is zero, load is as if every key were as busy as any other.
	Requests int `json:"sampled_requests"`
	// Estimated is set if the figures of ranges that do not exist yet are from a sample of the keys.
	Estimated bool `json:"estimated"`
	// MovedKeys would be on some node that does not hold them now. MovedBytes counts each such replica.
	MovedKeys  int64 `json:"moved_keys"`
	MovedBytes int64 `json:"moved_bytes"`
	// Separator ends what the figures take for a prefix.
	Separator string  `json:"prefix_separator"`
	Present   Figures `json:"present"`
	Proposed  Figures `json:"proposed"`
}

// Finish returns the comparison.
func (t *Trial) Finish() Result {
	sorted := t.sample.sorted()
	late := t.present.homes == nil || t.proposed.homes == nil
	for _, l := range t.layouts() {
		if l.homes == nil {
			l.cut(t.catalog, sorted)
			for _, s := range sorted {
				l.add(s.key, s.amount)
			}
		}
		for _, request := range t.requests {
			l.add(request.key, request.amount)
		}
	}
	separator := cmp.Or(t.proposed.keyspace.Separator, t.present.keyspace.Separator, "/")
	var prefixes []string
	for _, s := range sorted {
		if late {
			t.move(s.key, s.amount)
		}
		if before, _, found := strings.Cut(s.key, separator); found {
			prefixes = append(prefixes, s.key[:len(before)+len(separator)])
		}
	}
	if prefixes = slices.Compact(prefixes); len(prefixes) == 0 {
		prefixes = []string{separator}
	}
	members := t.catalog.Members()
	return Result{
		Keys: whole(t.total.keys), Bytes: whole(t.total.bytes), Nodes: len(members), Requests: len(t.requests),
		Estimated: late && t.sample.threshold > 0, MovedKeys: whole(min(t.moved.keys, t.total.keys)), MovedBytes: whole(t.moved.bytes),
		Separator: separator, Present: t.present.figures(members, prefixes), Proposed: t.proposed.figures(members, prefixes),
	}
}

func whole(f float64) int64 { return int64(math.Round(f)) }
