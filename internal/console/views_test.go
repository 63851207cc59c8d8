package console

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

const (
	second = kv.Revision(time.Second)
	// The timeline of a look made here ends at end.
	end = 1_000_000 * second
)

func keyAt(i int) string { return kv.Default.Key(fmt.Sprintf("k%05d", i)) }

// healthy returns a look at three nodes, and ranges of 1,000 keys each. Range 100+i starts at keyAt(i).
func healthy(ranges int) *look {
	catalog := kv.Catalog{Settings: kv.DefaultSettings(), Keyspaces: []kv.Keyspace{*kv.Default}}
	seen := &look{catalog: &catalog, surveyedAt: time.Unix(0, int64(end)), history: history{now: end + beatsDue, beats: map[kv.NodeID][]kv.Beat{}}}
	for i, locality := range []kv.Locality{"zone=b", "zone=a", "zone=b"} {
		node := kv.Node{ID: kv.NodeID(i + 1), Addr: fmt.Sprint("host:", i+1), Locality: locality}
		catalog.Nodes, seen.survey.Nodes = append(catalog.Nodes, node), append(seen.survey.Nodes, admin.Node{Node: node, State: kv.Live})
	}
	seen.survey.Catalog = catalog
	for i := range ranges {
		r := admin.Range{Keyspace: kv.DefaultKeyspaceName, Reports: map[kv.NodeID]kv.ReplicaStatus{1: {}, 2: {}, 3: {}}}
		r.ID, r.Span, r.Leader, r.Keys = kv.RangeID(100+i), kv.Span{Start: keyAt(i), End: keyAt(i + 1)}, 1, 1000
		r.Replicas = []kv.Replica{{Node: 1}, {Node: 2}, {Node: 3}}
		seen.survey.Ranges = append(seen.survey.Ranges, r)
	}
	seen.survey.Ranges[0].Span.Start = kv.Default.Key("")
	return seen
}

// serve gives a node a steady rate of gets over some keys, in beats that are out of step with the columns.
func (seen *look) serve(node kv.NodeID, rate float64, keys ...string) {
	const lasted = 1020 * time.Millisecond
	sampled := kv.Sampled{Range: 100, Load: kv.Load{Reads: rate, Work: rate}}
	for _, key := range keys {
		sampled.Keys = append(sampled.Keys, kv.Key(key))
	}
	var latencies kv.Latencies
	latencies.Reads[2*node] = 10
	for at := end - 20*second; at < seen.history.now; at += kv.Revision(lasted) {
		seen.history.beats[node] = append(seen.history.beats[node], kv.Beat{
			End: at, Lasted: lasted, Load: sampled.Load, Samples: []kv.Sampled{sampled}, Latencies: latencies,
		})
	}
}

func TestThroughputAndLatencyAreOfAllTheNodes(t *testing.T) {
	seen := healthy(1)
	seen.serve(1, 300, keyAt(0))
	seen.serve(2, 200, keyAt(0))
	v := viewActivity(seen)
	if len(v.Reads) != 30 || v.Reads[0] != 0 || slices.ContainsFunc(v.Reads[20:], func(rate float64) bool { return math.Abs(rate-500) > 0.01 }) {
		t.Errorf("reads are %v", v.Reads)
	}
	// Half take 50 to 100 microseconds, and half 200 to 400.
	if median, p99 := v.ReadLatency.Median[29], v.ReadLatency.P99[29]; math.Abs(median-0.1) > 0.001 || math.Abs(p99-0.396) > 0.001 || v.WriteLatency.P99[29] != 0 {
		t.Errorf("the median is %v ms, and p99 %v ms", median, p99)
	}
}

func TestHeatAndSplitsAreWhereTheirRangesAre(t *testing.T) {
	seen := healthy(4)
	var busy []string
	for i := range 240 {
		busy = append(busy, fmt.Sprintf("%s/%03d", keyAt(2), i))
	}
	seen.serve(1, 2400, busy...)
	splitAt := time.Unix(0, int64(end-5*second))
	seen.events = []kv.Event{{Child: 101, Time: splitAt.Add(-time.Hour)}, {Child: 103, Time: splitAt, Reason: "why"}, {Child: 999, Time: splitAt}}
	b := viewActivity(seen).Bands[0]
	for i, row := range b.Rows {
		if rate, inThird := row.Rates[25], i/(maxBandRows/4) == 2; inThird != (rate >= 90) || !inThird && rate != 0 {
			t.Errorf("row %d has %v requests a second", i, rate)
		}
	}
	born := boundary{At: 0.75, Since: splitAt.UnixMilli()}
	if !slices.Equal(b.Boundaries, []boundary{{At: 0.25}, {At: 0.5}, born}) || !slices.Equal(b.Splits, []split{{boundary: born, Reason: "why"}}) {
		t.Errorf("the boundaries are %v, and the splits %v", b.Boundaries, b.Splits)
	}
	if *b.Rows[24].Key != "k00001" || b.Rows[25].Key != nil {
		t.Errorf("an idle range's rows are %+v", b.Rows[24:26])
	}
}

func TestAnswersStaySmallWithTenThousandRanges(t *testing.T) {
	seen := healthy(10_000)
	seen.serve(1, 10, keyAt(9999))
	seen.survey.Ranges[7000].Load.Reads, seen.survey.Ranges[8000].State = 5, kv.Moving
	delete(seen.survey.Ranges[9000].Reports, 3)
	for name, view := range map[string]any{"cluster": viewCluster(seen, ""), "activity": viewActivity(seen), "ranges": viewRanges(seen, nil)} {
		if size := len(kv.JSON(view)); size > 32<<10 {
			t.Errorf("%s is %d bytes", name, size)
		}
	}
	for query, want := range map[string][2]int{
		"": {10_000, 100}, "offset=200": {10_000, 300}, "offset=99999": {10_000, 10_000}, "offset=-5": {10_000, 100},
		"sort=load": {10_000, 7100}, "show=changing": {1, 8100}, "show=troubled": {1, 9100},
		"key=k00042x": {1, 142}, "id=777": {1, 777}, "keyspace=other": {},
	} {
		values, _ := url.ParseQuery(query)
		p := viewRanges(seen, values).(page[rangeView])
		got := [2]int{p.Total}
		if len(p.Items) > 0 {
			got[1] = int(p.Items[0].ID)
		}
		if got != want {
			t.Errorf("%q: the total and the first range are %v, want %v", query, got, want)
		}
	}
}

func TestManyRangesAreSurveyedRarelyUnlessTheNodesChange(t *testing.T) {
	seen := healthy(10_000)
	same := kv.Overview{States: map[kv.NodeID]kv.NodeState{1: kv.Live, 2: kv.Live, 3: kv.Live}}
	changed := kv.Overview{States: map[kv.NodeID]kv.NodeState{1: kv.Live, 2: kv.Suspect, 3: kv.Live}}
	soon, later := seen.surveyedAt.Add(10*time.Second), seen.surveyedAt.Add(time.Minute)
	if seen.surveyDue(soon, same) || !seen.surveyDue(later, same) || !seen.surveyDue(soon, changed) {
		t.Error("a survey is due at the wrong time")
	}
}

func TestWhatNeedsAttention(t *testing.T) {
	for want, harm := range map[string]func(*look){
		"healthy ": func(*look) {},
		"degraded warning: Node 2 at host:2 is dead":                        func(s *look) { s.survey.Nodes[1].State = kv.Dead },
		"healthy critical: Node 1 at host:1 has a full disk":                func(s *look) { s.survey.Nodes[0].Disk = kv.Disk{Free: 1, Capacity: 1 << 40} },
		"healthy warning: Node 1 at host:1 is running out of disk":          func(s *look) { s.survey.Nodes[0].Disk = kv.Disk{Free: 3 << 30, Capacity: 1 << 40} },
		"healthy warning: The restore of default is unfinished":             func(s *look) { s.catalog.Keyspaces[0].Restoring = "id" },
		"degraded warning: 1 range short of replicas":                       func(s *look) { delete(s.survey.Ranges[0].Reports, 2) },
		"degraded warning: 2 ranges cannot be placed as the settings ask":   func(s *look) { s.survey.Unmet, s.survey.UnmetCount = []kv.Unmet{{}}, 2 },
		`healthy notice: The key "k00000" in default takes 50% of the work`: func(s *look) { s.serve(1, 2400, keyAt(0), keyAt(0), keyAt(1), keyAt(2)) },
		"unavailable critical: 1 range without a leader; notice: Rebalancing is paused": func(s *look) {
			s.survey.Catalog.Settings.RebalancePaused, s.survey.Ranges[0].Leader = true, 0
		},
		"unavailable critical: The system range does not answer": func(s *look) {
			s.fault, s.history.answered = errors.New("no leader"), map[kv.NodeID]bool{1: true, 2: true}
		},
		"unavailable critical: The cluster has lost its majority, or this node is cut off from it": func(s *look) {
			s.fault, s.history.answered, s.survey, s.surveyedAt = errors.New("no leader"), map[kv.NodeID]bool{1: true}, admin.Survey{}, time.Time{}
		},
	} {
		seen := healthy(2)
		harm(seen)
		v := viewCluster(seen, "")
		var said []string
		for _, c := range v.Attention {
			said = append(said, fmt.Sprintf("%s: %s", c.Severity, c.What))
		}
		if got := v.Health + " " + strings.Join(said, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if len(v.Domains) != 2 || v.Domains[1].Name != "zone=b" || len(v.Domains[1].Nodes) != 2 {
			t.Errorf("with %q, the domains are %+v", want, v.Domains)
		}
	}
}

func TestHistoryKeepsWhatTheNodesDoAndASilentOnesUntilItIsOld(t *testing.T) {
	beats := []kv.Beat{{End: end}, {End: end + second}, {End: end + 2*second}}
	h := history{}.plus(map[kv.NodeID]kv.Activity{1: {Now: end + second, Beats: beats[:2]}, 2: {Beats: beats[:1]}}, time.Time{})
	h = h.plus(map[kv.NodeID]kv.Activity{1: {Now: end + 2*second, Oldest: end + second, Beats: beats[2:]}}, time.Time{})
	if len(h.beats[1]) != 2 || h.newest(1) != beats[2].End || len(h.beats[2]) != 1 || h.answered[2] {
		t.Errorf("got %+v", h)
	}
	if h = h.plus(nil, time.Unix(0, int64(end)).Add(time.Hour)); len(slices.Collect(h.all())) > 0 {
		t.Errorf("an hour later it has %+v", h)
	}
}
