package rebalance

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/split"
)

// viewOf has three nodes, the first of which leads every range.
func viewOf(loads ...float64) View {
	view := View{Settings: kv.DefaultSettings(), Oracle: 3, Steady: true, Copies: 3}
	view.Settings.RangeBusyRate = 100
	for id := range kv.NodeID(3) {
		view.Nodes = append(view.Nodes, Node{ID: id + 1, Weight: 1, State: kv.Live})
	}
	for i, load := range loads {
		desc := &kv.Descriptor{ID: kv.RangeID(i), Span: kv.DefaultKeyspace.Span("", ""), Replicas: []kv.Replica{{Node: 1}, {Node: 2}, {Node: 3}}}
		view.Ranges = append(view.Ranges, Range{Descriptor: desc, Leader: 1, Load: kv.Load{Reads: load, Work: load}})
	}
	return view
}

// writing turns a part of each range's gets into writes.
func writing(part float64) func(*View) {
	return func(v *View) {
		for i, r := range v.Ranges {
			reads, writes := r.Load.Reads*(1-part), r.Load.Reads*part
			v.Ranges[i].Load = kv.Load{Reads: reads, Writes: writes, Work: reads + writes*split.WriteWork}
		}
	}
}

func TestLeadersGoWhereTheyShould(t *testing.T) {
	for name, c := range map[string]struct {
		loads  []float64
		adjust func(*View)
		want   []kv.NodeID
	}{
		"busy":              {[]float64{100, 100, 100}, func(*View) {}, []kv.NodeID{2, 3, 1}},
		"all writes":        {[]float64{100, 100, 100}, writing(1), []kv.NodeID{3, 3, 3}},
		"half writes":       {[]float64{100, 100, 100}, writing(0.5), []kv.NodeID{3, 3, 3}},
		"a fifth writes":    {[]float64{100, 100, 100}, writing(0.2), []kv.NodeID{2, 3, 1}},
		"not busy":          {[]float64{30, 30, 30}, func(*View) {}, []kv.NodeID{1, 1, 1}},
		"one hot range":     {[]float64{1000, 0}, func(*View) {}, []kv.NodeID{1, 1}},
		"one held":          {[]float64{100, 100, 100}, func(v *View) { v.Ranges[0].Held = true }, []kv.NodeID{1, 2, 3}},
		"a node down":       {[]float64{100, 100}, func(v *View) { v.Nodes[1].State = kv.Suspect }, []kv.NodeID{3, 1}},
		"calm":              {[]float64{1, 0}, func(v *View) { v.Calm = true }, []kv.NodeID{3, 3}},
		"calm and one held": {[]float64{1, 0}, func(v *View) { v.Calm, v.Ranges[0].Held = true, true }, []kv.NodeID{1, 3}},
	} {
		view := viewOf(c.loads...)
		c.adjust(&view)
		got := slices.Repeat([]kv.NodeID{1}, len(c.loads))
		for _, step := range Next(view).Steps {
			got[step.Range.ID] = step.To
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the leaders are %v, want %v", name, got, c.want)
		}
	}
}

func TestPlansComeToRestUnderASteadyLoad(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		loads := make([]float64, 1+r.IntN(20))
		for i := range loads {
			loads[i] = 300 * r.ExpFloat64()
		}
		view := viewOf(loads...)
		for range 5 {
			for _, step := range Next(view).Steps {
				view.Ranges[step.Range.ID].Leader = step.To
			}
		}
		if steps := Next(view).Steps; len(steps) > 0 {
			t.Fatalf("with loads %.0f, leaders still move: %s", loads, steps[0].Reason)
		}
	}
}

func TestReplicasSpreadOverFailureDomainsOrAreRefused(t *testing.T) {
	catalog := kv.Catalog{Settings: kv.Settings{Replicas: 3, Survive: kv.ZoneLevel}}
	for i, zone := range []kv.Locality{"zone=a", "zone=a", "zone=b", "zone=c"} {
		catalog.Nodes = append(catalog.Nodes, kv.Node{ID: kv.NodeID(i + 1), Locality: zone})
	}
	if got, err := Place(&catalog, catalog.Nodes); !slices.Equal(got, []kv.NodeID{1, 3, 4}) || WidestLevel(catalog) != kv.ZoneLevel {
		t.Errorf("three zones gave %v, %v and level %s", got, err, WidestLevel(catalog))
	}
	catalog.Nodes = catalog.Nodes[:3]
	if _, err := Place(&catalog, catalog.Nodes); err == nil || !strings.Contains(err.Error(), "zone=a") || WidestLevel(catalog) != kv.NodeLevel {
		t.Errorf("two zones gave %v and level %s", err, WidestLevel(catalog))
	}
}
