package rebalance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// planner is the state of one pass. It looks at each range a few times, and at
// every node only for a step that it takes, so a pass costs little even when
// there are a million ranges and nothing can be done for them.
type planner struct {
	*View
	plan Plan

	nodes []*node
	// byID is indexed by node ID.
	byID    []*node
	domains []*domain
	// able are the nodes that could take a replica, and open those that can now.
	able, open int
	// stepped marks the ranges that this pass is done with.
	stepped []bool
	// systemReplicas is how many the system range should have.
	systemReplicas int
	// typical is the size of the mean range.
	typical float64
	// emptiest are the open nodes below their share of bytes, lowest first.
	emptiest []*node
	// plots has the plotOf each range, and near are those from the last that was looked up.
	plots []*plot
	near  []plot
	// searches counts the times that a rule's nodes were looked through in vain.
	searches map[*rule]int
	reported map[*Range]bool
}

// node is a node, with what it will hold once the steps under way are done.
type node struct {
	*Node
	domain *domain
	// bytes are what it holds, and share what it should.
	bytes, share float64
	load         kv.Load
	// sends and receives count its copies, and arriving is the bytes of the latter.
	sends, receives int
	arriving        int64
	able, open      bool
	// hot is set if it leads the range of a hot key.
	hot bool
	// handed counts the leaderships that schemes and placements have given it in this pass.
	handed int
}

type domain struct {
	name       string
	members    int
	weight     float64
	able, open int
	// emptiest is the first of its nodes in the planner's list.
	emptiest *node
}

// staying reports whether the node is to keep its replicas.
func (n *node) staying() bool {
	return n.Standing == kv.Member && n.State != kv.Dead && !n.Disk.Filling()
}

// fill is 1 for a node that has just its share of bytes.
func (n *node) fill() float64 { return n.bytes / n.share }

func newPlanner(view *View) *planner {
	p := &planner{View: view, stepped: make([]bool, len(view.Ranges)), searches: map[*rule]int{}, reported: map[*Range]bool{}}
	p.plan.planner, p.plan.Layouts = p, layOut(view, layoutBudget)
	p.byID = make([]*node, view.Nodes[len(view.Nodes)-1].ID+1)
	domains := map[string]*domain{}
	for i := range view.Nodes {
		n := &node{Node: &view.Nodes[i]}
		name := n.Domain(view.Settings.Survive)
		if domains[name] == nil {
			domains[name] = &domain{name: name}
			p.domains = append(p.domains, domains[name])
		}
		n.domain = domains[name]
		p.nodes, p.byID[n.ID] = append(p.nodes, n), n
		if n.staying() {
			n.domain.members++
			n.domain.weight += n.Weight
		}
	}
	total, weighed := 0.0, 0
	p.plots = make([]*plot, len(view.Ranges))
	for i := range view.Ranges {
		p.plots[i] = p.plotOf(&view.Ranges[i])
		total += p.count(i)
		weighed += count(!p.plots[i].hashed())
	}
	p.divide(total)
	p.typical = total / float64(max(weighed, 1)) / float64(view.Settings.Replicas)
	for _, n := range p.nodes {
		if n.able = n.staying() && n.State == kv.Live && n.Disk.Fits(n.arriving); n.able {
			p.able, n.domain.able = p.able+1, n.domain.able+1
		}
		if n.open = n.able && n.receives < p.Copies; n.open {
			p.open, n.domain.open = p.open+1, n.domain.open+1
		}
	}
	p.systemReplicas = p.wantedBySystem()
	p.rank()
	return p
}

func (p *planner) node(id kv.NodeID) *node {
	if int(id) < len(p.byID) {
		return p.byID[id]
	}
	return nil
}

// known reports whether the view has every node that a descriptor names.
func (p *planner) known(desc *kv.Descriptor) bool {
	return !slices.ContainsFunc(desc.Replicas, func(r kv.Replica) bool { return p.node(r.Node) == nil })
}

// size is what a range weighs. An empty one is not free, so counts even out too.
// A hashed one weighs nothing: its scheme spreads it, and no other makes way for it.
func (p *planner) size(r *Range) float64 {
	if p.plotOf(r).hashed() {
		return 0
	}
	return float64(max(r.Bytes, p.Settings.RangeMaxBytes/256))
}

// count adds a range to its nodes, and returns the bytes of all its replicas.
func (p *planner) count(i int) (bytes float64) {
	r := &p.Ranges[i]
	if !p.known(r.Descriptor) {
		p.stepped[i] = true
		return 0
	}
	size := p.size(r)
	for _, replica := range r.Replicas {
		if replica.Role == kv.Voter {
			p.byID[replica.Node].bytes += size
			bytes += size
		}
	}
	if p.stepped[i] = r.Changing; r.Changing {
		p.account(r, p.node(r.Move.From), p.node(r.Move.To))
	}
	return bytes
}

// divide gives each node its share of the bytes, by weight. A domain can hold
// only so much of each range, and what it cannot take falls to the others.
func (p *planner) divide(total float64) {
	replicas := int(p.Settings.Replicas)
	one := total / float64(replicas)
	shares, weight := map[*domain]float64{}, 0.0
	for _, d := range p.domains {
		weight += d.weight
	}
	room := func(d *domain) float64 { return one * float64(min(d.members, perDomain(replicas))) }
	byRoom := slices.DeleteFunc(slices.Clone(p.domains), func(d *domain) bool { return d.members == 0 })
	slices.SortStableFunc(byRoom, func(a, b *domain) int { return cmp.Compare(room(a)/a.weight, room(b)/b.weight) })
	for _, d := range byRoom {
		shares[d] = min(room(d), total*d.weight/weight)
		total, weight = total-shares[d], weight-d.weight
	}
	for _, n := range p.nodes {
		if n.share = 1; n.staying() {
			n.share = max(shares[n.domain]*n.Weight/n.domain.weight, 1)
		}
	}
}

// perDomain is how many of a range's replicas one domain may hold, if a quorum
// is to outlive it. Fewer than three outlive nothing, and so have no rule.
func perDomain(replicas int) int {
	if replicas < 3 {
		return replicas
	}
	return (replicas - 1) / 2
}

// account records that a replica of r goes from one node to another. Either may be nil.
func (p *planner) account(r *Range, from, to *node) {
	if from != nil {
		from.bytes -= p.size(r)
	}
	if to == nil {
		return
	}
	to.bytes, to.receives, to.arriving = to.bytes+p.size(r), to.receives+1, to.arriving+r.Bytes
	if leader := p.node(r.Leader); leader != nil {
		leader.sends++
	}
	if to.open && to.receives >= p.Copies {
		to.open, to.domain.open, p.open = false, to.domain.open-1, p.open-1
	}
}

// canSend reports whether the range has a leader that is free to copy it.
func (p *planner) canSend(r *Range) bool {
	leader := p.node(r.Leader)
	return leader != nil && leader.up() && leader.sends < p.Copies
}

// inDomain counts the range's replicas in a domain, but for one that is to go.
func (p *planner) inDomain(r *Range, d *domain, without *node) (count int) {
	for _, replica := range r.Replicas {
		if n := p.byID[replica.Node]; n.domain == d && n != without {
			count++
		}
	}
	return count
}

// accepts reports whether a node can take a replica now, in place of from,
// with at most limit of them in its domain.
func (p *planner) accepts(r *Range, from, to *node, limit int) bool {
	return to.open && p.suits(r, from, to, limit)
}

// suits is accepts, however busy the node is.
func (p *planner) suits(r *Range, from, to *node, limit int) bool {
	_, holds := r.ReplicaOn(to.ID)
	return !holds && p.inDomain(r, to.domain, from) < limit && to.Disk.Fits(to.arriving+r.Bytes)
}

// takers counts the nodes that could take a replica, and those that can now,
// without looking at any but the range's own.
func (p *planner) takers(r *Range, from *node, limit int) (able, open int) {
	able, open = p.able, p.open
	for i, replica := range r.Replicas {
		n := p.byID[replica.Node]
		switch {
		case p.inDomain(r, n.domain, from) < limit:
			able, open = able-count(n.able), open-count(n.open)
		case !slices.ContainsFunc(r.Replicas[:i], func(o kv.Replica) bool { return p.byID[o.Node].domain == n.domain }):
			able, open = able-n.domain.able, open-n.domain.open
		}
	}
	return able, open
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// best returns the node with the lowest score among those that accept a replica, or nil.
func (p *planner) best(r *Range, from *node, limit int, score func(*node) float64) (best *node) {
	for _, n := range p.nodes {
		if (best == nil || score(n) < score(best)) && p.accepts(r, from, n, limit) {
			best = n
		}
	}
	return best
}

func (p *planner) step(i int, step Step, reason string, args ...any) {
	step.Range, step.Index, step.Reason = p.Ranges[i].Descriptor, i, fmt.Sprintf(reason, args...)
	p.plan.Steps, p.stepped[i] = append(p.plan.Steps, step), true
}

// move plans that a replica goes from one node to another. Either may be nil.
func (p *planner) move(i int, from, to *node, reason string, args ...any) {
	r, step := &p.Ranges[i], Step{Kind: MoveReplica}
	if from != nil {
		step.From = from.ID
	}
	if to != nil {
		step.To, step.Bytes = to.ID, r.Bytes
	}
	p.account(r, from, to)
	p.step(i, step, reason, args...)
}
