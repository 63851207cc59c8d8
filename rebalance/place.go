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
	for _, level := range kv.Levels {
		catalog.Settings.Survive = level
		named := !slices.ContainsFunc(catalog.Nodes, func(n kv.Node) bool { return n.Locality.Tier(string(level)) == "" })
		if _, err := Place(&catalog, catalog.Nodes); named && err == nil {
			return level
		}
	}
	return kv.NodeLevel
}
