package rebalance

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// Suppose changes the view as if nodes had joined at the given localities, and
// those in the given tiers, such as zone=a or node=3, had died.
func (v *View) Suppose(add []kv.Locality, lose []string) error {
	for _, tier := range lose {
		if err := v.lose(tier); err != nil {
			return err
		}
	}
	catalog := kv.Catalog{Settings: v.Settings}
	for _, locality := range add {
		if err := locality.Check(); err != nil {
			return err
		}
		last := v.Nodes[len(v.Nodes)-1]
		v.LastNode = max(v.LastNode, last.ID) + 1
		v.Nodes = append(v.Nodes, Node{ID: v.LastNode, Locality: locality, Weight: 1, State: kv.Live, CopyRate: last.CopyRate})
	}
	for _, node := range v.Nodes {
		catalog.Nodes = append(catalog.Nodes, node.Node)
	}
	v.Settings.Survive = Widened(catalog)
	return nil
}

func (v *View) lose(tier string) error {
	name, value, _ := strings.Cut(tier, "=")
	if value == "" {
		return kv.Errorf(kv.Invalid, "%.80q is not NAME=VALUE, as in zone=a or node=3", tier)
	}
	within := func(n Node) bool {
		return name == string(kv.NodeLevel) && value == strconv.Itoa(int(n.ID)) || n.Locality.Tier(name) == value
	}
	if !slices.ContainsFunc(v.Nodes, within) {
		return kv.Errorf(kv.Invalid, "no node has %.80q: 'rangekv nodes' lists their localities", tier)
	}
	for i := range v.Nodes {
		if within(v.Nodes[i]) {
			v.Nodes[i].State = kv.Dead
		}
	}
	return nil
}
