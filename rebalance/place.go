package rebalance

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// Place chooses the nodes for a new range, each in turn from the failure
// domain that has the fewest so far. Candidates come in order of preference.
// It returns an error if the cluster's rule cannot be met.
func Place(catalog *kv.Catalog, candidates []kv.Node) ([]kv.NodeID, error) {
	count, level := int(catalog.Settings.Replicas), catalog.Settings.Survive
	if len(candidates) < count {
		return nil, kv.Errorf(kv.Unavailable, "%d replicas need %d nodes, and there are %d", count, count, len(candidates))
	}
	candidates = slices.Clone(candidates)
	var chosen []kv.NodeID
	held := map[string]int{}
	for range count {
		best := 0
		for i, node := range candidates {
			if held[node.Domain(level)] < held[candidates[best].Domain(level)] {
				best = i
			}
		}
		chosen = append(chosen, candidates[best].ID)
		held[candidates[best].Domain(level)]++
		candidates = slices.Delete(candidates, best, best+1)
	}
	if domain, fatal := catalog.FatalDomain(chosen, level); fatal {
		return nil, kv.Errorf(kv.Unavailable, "%d replicas on these nodes cannot survive the loss of a %s: "+
			"a quorum would go with %s", count, level, domain)
	}
	return chosen, nil
}

// WidestLevel returns the widest failure that the catalog's nodes could survive.
func WidestLevel(catalog kv.Catalog) kv.Level {
	if catalog.Settings.Replicas < 3 {
		return kv.NodeLevel
	}
	catalog.Nodes = catalog.Members()
	for _, level := range kv.Levels {
		catalog.Settings.Survive = level
		named := !slices.ContainsFunc(catalog.Nodes, func(n kv.Node) bool { return n.Locality.Tier(string(level)) == "" })
		if _, err := Place(&catalog, catalog.Nodes); named && err == nil {
			return level
		}
	}
	return kv.NodeLevel
}

// CheckMove returns why a move by hand would break the cluster's rule, or nil.
// A range that breaks it already may be moved in any way.
func CheckMove(catalog *kv.Catalog, desc *kv.Descriptor, move kv.Move) error {
	after := Range{Descriptor: desc}
	after.makeMove(move)
	_, broken := catalog.FatalDomain(desc.Voters(), catalog.Settings.Survive)
	if domain, fatal := catalog.FatalDomain(after.Voters(), catalog.Settings.Survive); fatal && !broken {
		return kv.Errorf(kv.Refused, "with a replica on node %d, range %d would lose its quorum with %s", move.To, desc.ID, domain)
	}
	return nil
}

// Displace returns the move that gives a range a replica on a node, in place of
// its leader's if the rule allows that, or else of another.
func Displace(catalog *kv.Catalog, desc *kv.Descriptor, leader, to kv.NodeID) (kv.Move, error) {
	var err error
	for _, from := range append([]kv.NodeID{leader}, desc.Voters()...) {
		move := kv.Move{From: from, To: to}
		if err = CheckMove(catalog, desc, move); err == nil {
			return move, nil
		}
	}
	return kv.Move{}, err
}

// Widened returns what survive should be, now that the catalog has more nodes.
func Widened(catalog kv.Catalog) kv.Level {
	level, widest := catalog.Settings.Survive, WidestLevel(catalog)
	if catalog.Settings.SurviveWidens && slices.Index(kv.Levels, widest) < slices.Index(kv.Levels, level) {
		return widest
	}
	return level
}
