package rebalance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// nodeSet is nodes in order of ID.
type nodeSet []kv.NodeID

func (s nodeSet) has(id kv.NodeID) bool {
	_, found := slices.BinarySearch(s, id)
	return found
}

// rule is a placement, with the members that match it and are not dead.
type rule struct {
	kv.Placement
	// leaders are those of the holders that match LeaderOn.
	holders, leaders nodeSet
}

// mayLead reports whether the rule, which may be nil, lets a node lead.
func (u *rule) mayLead(id kv.NodeID) bool { return u == nil || u.LeaderOn == "" || u.leaders.has(id) }

func (u *rule) String() string { return Describe(u.Placement) }

// Describe says in words what a placement asks.
func Describe(u kv.Placement) string {
	var where []string
	if u.On != "" {
		where = append(where, fmt.Sprint("placed on ", u.On))
	}
	if u.LeaderOn != "" {
		where = append(where, fmt.Sprint("to be led on ", u.LeaderOn))
	}
	return fmt.Sprintf("the prefix %.80q is %s", string(u.Prefix), strings.Join(where, " and "))
}

// matching returns the nodes whose locality has every tier of a selector.
func matching(nodes []kv.Node, selector kv.Locality) []kv.Node {
	nodes = slices.Clone(nodes)
	for tier := range strings.SplitSeq(string(selector), ",") {
		if name, value, named := strings.Cut(tier, "="); named {
			nodes = slices.DeleteFunc(nodes, func(n kv.Node) bool { return n.Locality.Tier(name) != value })
		}
	}
	return nodes
}

// CheckPlacement returns why the catalog's members cannot meet a placement, or nil.
func CheckPlacement(catalog *kv.Catalog, placement kv.Placement) error {
	if err := cmp.Or(placement.On.Check(), placement.LeaderOn.Check()); err != nil {
		return err
	}
	holders := matching(catalog.Members(), placement.On)
	switch replicas := int(catalog.Settings.Replicas); {
	case placement.On == "" && placement.LeaderOn == "":
		return kv.Errorf(kv.Invalid, "a placement must say which nodes hold its keys, or which lead them")
	case len(holders) < replicas:
		return kv.Errorf(kv.Invalid, "a range has %d replicas, and %d of the nodes match %q: 'rangekv nodes' lists their localities",
			replicas, len(holders), placement.On)
	case len(matching(holders, placement.LeaderOn)) == 0:
		return kv.Errorf(kv.Invalid, "none of the nodes that may hold the keys matches %q, to lead them: "+
			"'rangekv nodes' lists their localities", placement.LeaderOn)
	}
	if _, err := Place(catalog, holders); err != nil {
		return kv.Errorf(kv.Invalid, "%q would break the rule on failure domains: %v", placement.On, err)
	}
	return nil
}

func (l *Layouts) newRule(placement kv.Placement) *rule {
	alive := func(nodes []kv.Node) (ids nodeSet) {
		for _, n := range nodes {
			if !nodeSet(l.dead).has(n.ID) {
				ids = append(ids, n.ID)
			}
		}
		return ids
	}
	holders := matching(l.members, placement.On)
	return &rule{Placement: placement, holders: alive(holders), leaders: alive(matching(holders, placement.LeaderOn))}
}

// placementPlots cuts a keyspace at both bounds of every prefix, and gives each
// part the rule of the longest prefix that covers it.
func (l *Layouts) placementPlots(k *kv.Keyspace) []plot {
	whole := k.ID.Span("", "")
	bounds := []string{whole.Start, whole.End}
	rules, spans := make([]*rule, len(k.Placements)), make([]kv.Span, len(k.Placements))
	for i, placement := range k.Placements {
		rules[i], spans[i] = l.newRule(placement), kv.Prefixed(k.ID.Key(string(placement.Prefix)))
		bounds = append(bounds, spans[i].Start, spans[i].End)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	plots := make([]plot, len(bounds)-1)
	for i := range plots {
		pl := &plots[i]
		pl.span = kv.Span{Start: bounds[i], End: bounds[i+1]}
		// A prefix sorts before those that extend it, so the last to cover a key is the longest.
		for j, span := range spans {
			if span.Contains(pl.span.Start) {
				pl.rule = rules[j]
			}
			if span.Start == pl.span.Start {
				pl.name = fmt.Sprintf("the placed prefix %.80q", string(rules[j].Prefix))
			} else if span.End == pl.span.Start {
				pl.name = fmt.Sprintf("what follows the placed prefix %.80q", string(rules[j].Prefix))
			}
		}
	}
	return plots
}

// misplaced reports whether a replica, or the leader, is where a rule does not allow.
func (u *rule) misplaced(r *Range) bool {
	return !u.mayLead(r.Leader) || u.On != "" && slices.ContainsFunc(r.Replicas, func(o kv.Replica) bool { return !u.holders.has(o.Node) })
}

// obey brings a misplaced range one step nearer to its rule, or reports why it cannot.
func (p *planner) obey(i int, u *rule) {
	r := &p.Ranges[i]
	var heir *node
	var strays, all []*node
	for _, replica := range r.Replicas {
		n := p.byID[replica.Node]
		if all = append(all, n); !u.holders.has(n.ID) {
			strays = append(strays, n)
		} else if u.leaders.has(n.ID) && (heir == nil || !heir.leads() || n.leads() && n.handed < heir.handed) {
			heir = n
		}
	}
	switch {
	case p.Settings.RebalancePaused:
		p.report(r, "%v, and rebalance.paused is set", u)
	case r.Held:
		p.report(r, "%v, and it was lately placed by hand, which holds for %v", u, kv.HoldByHand)
	case r.Leader == 0:
	case !u.mayLead(r.Leader) && heir != nil && heir.leads():
		heir.handed++
		p.moveLeader(i, heir, "%v", u)
	case !p.allUp(r):
	case heir == nil && u.LeaderOn != "":
		p.moveWithin(i, append(strays, all...), u.leaders, u)
	default:
		p.moveWithin(i, strays, u.holders, u)
	}
}

// moveWithin moves the first of some replicas that can go to one of the allowed nodes.
func (p *planner) moveWithin(i int, replicas []*node, allowed nodeSet, u *rule) {
	r, coming := &p.Ranges[i], false
	if p.searches[u] >= maxSearches {
		return
	}
	for _, from := range replicas {
		to, later := p.among(r, from, allowed, perDomain(len(r.Replicas)))
		if to != nil && p.canSend(r) {
			p.move(i, from, to, "%v", u)
			return
		}
		coming = coming || later || to != nil
	}
	if p.searches[u]++; !coming {
		p.report(r, "%v, and no other node there is live and has room, within the rule on failure domains", u)
	}
}

// Compliance is how far the ranges are from one placement.
type Compliance struct {
	kv.Placement
	// Ranges counts those with keys that it governs, and Astray those of them that are not yet as it asks.
	Ranges, Astray int
	// Obstacle, unless empty, is why one of those cannot be put right now.
	Obstacle string
}

// Comply returns the state of each of a keyspace's placements, in order.
func Comply(view View, keyspace *kv.Keyspace) []Compliance {
	view.Keyspaces = []kv.Keyspace{*keyspace}
	plan := Next(view)
	states, index := make([]Compliance, len(keyspace.Placements)), map[kv.Key]int{}
	for i, placement := range keyspace.Placements {
		states[i].Placement, index[placement.Prefix] = placement, i
	}
	if len(states) == 0 {
		return nil
	}
	for _, pl := range plan.Layouts.keyspaces[keyspace.ID].plots {
		if pl.rule == nil {
			continue
		}
		state := &states[index[pl.rule.Prefix]]
		first, _ := slices.BinarySearchFunc(view.Ranges, pl.span.Start+"\x00", func(r Range, key string) int { return cmp.Compare(r.Span.End, key) })
		for i := first; i < len(view.Ranges) && view.Ranges[i].Span.Overlaps(pl.span); i++ {
			r := &view.Ranges[i]
			if state.Ranges++; r.Span.Intersect(pl.span) == r.Span && !pl.rule.misplaced(r) {
				continue
			}
			state.Astray++
			if j := slices.IndexFunc(plan.Unmet, func(u kv.Unmet) bool { return u.Range == r.ID }); j >= 0 {
				state.Obstacle = plan.Unmet[j].Reason
			}
		}
	}
	return states
}
