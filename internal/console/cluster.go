package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

const (
	// uninitialised is the health of a node that has no cluster.
	uninitialised = "uninitialised"
	// unreachable is the state of a node that does not answer, while no one can say more.
	unreachable kv.NodeState = "unreachable"
)

// clusterView is what every view of the page needs.
type clusterView struct {
	// Addr is that of the node which serves the page.
	Addr   string `json:"addr"`
	Health string `json:"health"`
	// Stale is set if Status, and the counts of nodes, cannot be renewed. They are then as of
	// Surveyed, in Unix milliseconds. If there has been no survey, Status is null.
	Stale     bool             `json:"stale"`
	Surveyed  int64            `json:"surveyed"`
	Status    *admin.Status    `json:"status"`
	Attention []concern        `json:"attention"`
	Domains   []domainView     `json:"domains"`
	Keyspaces []keyspaceView   `json:"keyspaces"`
	Hot       []admin.HeatView `json:"hot"`
}

// domainView is the nodes that can fail together.
type domainView struct {
	// Name is empty if the nodes name no failure domain.
	Name  string           `json:"name"`
	Nodes []admin.NodeView `json:"nodes"`
}

type keyspaceView struct {
	Name string `json:"name"`
	// Hidden keyspaces have ranges, but no keys that users can read.
	Hidden bool `json:"hidden"`
}

func viewCluster(seen *look, addr string) clusterView {
	v := clusterView{Addr: addr, Stale: seen.fault != nil, Domains: []domainView{}, Keyspaces: []keyspaceView{}, Hot: []admin.HeatView{}}
	if seen.catalog == nil {
		v.Health, v.Attention = uninitialised, []concern{noCluster}
		return v
	}
	if !seen.surveyedAt.IsZero() {
		v.Status, v.Surveyed = new(seen.survey.Status()), seen.surveyedAt.UnixMilli()
	}
	nodes, heats := seen.survey.Nodes, hottest(seen)
	if v.Stale {
		nodes = nodesByAnswer(seen)
		v.Health, v.Attention = admin.Unavailable, []concern{noSystemRange(nodes, seen.fault)}
	} else {
		v.Health, v.Attention = v.Status.Health, concerns(&seen.survey, v.Status, heats)
	}
	v.Domains = byDomain(nodes, seen.catalog.Settings.Survive)
	for _, keyspace := range seen.catalog.Keyspaces {
		v.Keyspaces = append(v.Keyspaces, keyspaceView{Name: keyspace.Name, Hidden: keyspace.Hidden()})
	}
	slices.SortFunc(v.Keyspaces, func(a, b keyspaceView) int { return cmp.Compare(a.Name, b.Name) })
	for _, heat := range heats {
		v.Hot = append(v.Hot, heat.View())
	}
	return v
}

// nodesByAnswer lists the nodes that this one knows of, with their figures from the last survey.
func nodesByAnswer(seen *look) (nodes []admin.Node) {
	for _, member := range seen.catalog.Nodes {
		if member.Standing == kv.Removed {
			continue
		}
		var node admin.Node
		if i := slices.IndexFunc(seen.survey.Nodes, func(n admin.Node) bool { return n.ID == member.ID }); i >= 0 {
			node = seen.survey.Nodes[i]
		}
		if node.Node, node.State = member, unreachable; seen.history.answered[member.ID] {
			node.State = kv.Live
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// byDomain groups nodes at the level that the cluster survives or, if that is
// the node, at the narrowest one that their localities name.
func byDomain(nodes []admin.Node, level kv.Level) []domainView {
	if level == kv.NodeLevel {
		level = kv.RackLevel
	}
	domains := []domainView{}
	for _, node := range nodes {
		name := node.Domain(level)
		if !strings.Contains(name, "=") {
			name = ""
		}
		i, found := slices.BinarySearchFunc(domains, name, func(d domainView, name string) int { return cmp.Compare(d.Name, name) })
		if !found {
			domains = slices.Insert(domains, i, domainView{Name: name})
		}
		domains[i].Nodes = append(domains[i].Nodes, node.View())
	}
	return domains
}
