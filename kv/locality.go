package kv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Level is a kind of failure domain.
type Level string

// The levels. A node is always a domain of its own.
const (
	NodeLevel   Level = "node"
	RackLevel   Level = "rack"
	ZoneLevel   Level = "zone"
	RegionLevel Level = "region"
)

// Levels lists the levels, widest first.
var Levels = []Level{RegionLevel, ZoneLevel, RackLevel, NodeLevel}

// Check refuses an unknown level.
func (l Level) Check() error {
	if !slices.Contains(Levels, l) {
		return Errorf(Invalid, "unknown failure domain %.80q: the choices are node, rack, zone and region", string(l))
	}
	return nil
}

// Locality says where a node is, as in "zone=a,rack=1".
type Locality string

var localityTier = regexp.MustCompile(`^([A-Za-z0-9_.-]{1,64})=[A-Za-z0-9_.-]{1,64}$`)

// Check refuses a malformed locality.
func (l Locality) Check() error {
	if l == "" {
		return nil
	}
	var names []string
	for tier := range strings.SplitSeq(string(l), ",") {
		match := localityTier.FindStringSubmatch(tier)
		if match == nil {
			return Errorf(Invalid, "%.80q in the locality is not NAME=VALUE, as in zone=a,rack=1", tier)
		}
		if slices.Contains(names, match[1]) {
			return Errorf(Invalid, "the locality names %q twice", match[1])
		}
		names = append(names, match[1])
	}
	return nil
}

// Tier returns the value that the locality gives a name, or "".
func (l Locality) Tier(name string) string {
	for tier := range strings.SplitSeq(string(l), ",") {
		if n, value, _ := strings.Cut(tier, "="); n == name {
			return value
		}
	}
	return ""
}

// Domain names the failure domain that holds the node. It includes the wider
// levels, since rack 1 of one zone is not rack 1 of another.
func (n Node) Domain(level Level) string {
	if level == NodeLevel {
		return fmt.Sprintf("node %d", n.ID)
	}
	var tiers []string
	for _, l := range Levels[:slices.Index(Levels, level)+1] {
		if value := n.Locality.Tier(string(l)); value != "" {
			tiers = append(tiers, string(l)+"="+value)
		}
	}
	return cmp.Or(strings.Join(tiers, ","), "the nodes that name no "+string(level))
}

// FatalDomain returns a failure domain whose loss would leave the voters on
// the given nodes without a quorum. With fewer than three voters no placement
// could help, so there is none to report.
func (c *Catalog) FatalDomain(voters []NodeID, level Level) (string, bool) {
	if len(voters) < 3 {
		return "", false
	}
	held := map[string]int{}
	for _, id := range voters {
		node, _ := c.Node(id)
		domain := node.Domain(level)
		if held[domain]++; held[domain] > (len(voters)-1)/2 {
			return domain, true
		}
	}
	return "", false
}
