package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// severity is the name of a concern's style on the page.
type severity string

const (
	critical severity = "critical"
	warning  severity = "warning"
	notice   severity = "notice"
)

var worstFirst = []severity{critical, warning, notice}

// hotShare is the part of the work from which a busy key is worth a mention.
const hotShare = 0.25

// concern is something that an operator should know of.
type concern struct {
	Severity severity `json:"severity"`
	What     string   `json:"what"`
	// Advice says what follows from it, or what to do.
	Advice string `json:"advice"`
	// Link, unless empty, is the view that has more.
	Link string `json:"link,omitempty"`
}

const (
	nodesLink    = "#nodes"
	troubledLink = "#ranges?show=" + showTroubled
)

var noCluster = concern{
	Severity: warning, What: "This node is in no cluster yet",
	Advice: "Run 'rangekv init' once the first nodes have started. If there is a cluster already, check this node's --join.",
}

func noSystemRange(nodes []admin.Node, cause error) concern {
	answering := 0
	for _, node := range nodes {
		if node.State == kv.Live {
			answering++
		}
	}
	c := concern{
		Severity: critical, What: "The system range does not answer", Link: nodesLink,
		Advice: fmt.Sprintf("This node reaches %d of %d nodes. No write can succeed through it until it reaches a majority of the system range's replicas: "+
			"start the missing nodes, or mend the network. The last error: %v", answering, len(nodes), cause),
	}
	if 2*answering <= len(nodes) {
		c.What = "The cluster has lost its majority, or this node is cut off from it"
	}
	return c
}

// concerns lists what needs attention in a cluster that could be surveyed, worst first.
func concerns(survey *admin.Survey, status *admin.Status, heats []admin.Heat) []concern {
	list := slices.Concat(nodeConcerns(survey), rangeConcerns(status), keyConcerns(&survey.Catalog, heats))
	slices.SortStableFunc(list, func(a, b concern) int {
		return cmp.Compare(slices.Index(worstFirst, a.Severity), slices.Index(worstFirst, b.Severity))
	})
	return append([]concern{}, list...)
}

func nodeConcerns(survey *admin.Survey) (list []concern) {
	for _, node := range survey.Nodes {
		add := func(s severity, what, advice string) {
			list = append(list, concern{s, fmt.Sprintf("Node %d at %s %s", node.ID, node.Addr, what), advice, nodesLink})
		}
		switch node.State {
		case kv.Suspect:
			add(warning, "does not answer", "Start it again. Once it has been silent for node.dead_after, its replicas are made again elsewhere.")
		case kv.Dead:
			add(warning, "is dead", fmt.Sprintf("Start it again or, if it is gone for good, run 'rangekv decommission %d'.", node.ID))
		case kv.Stopping:
			add(notice, "is stopping", "It hands its leaderships over first.")
		}
		switch free := humanize.IBytes(uint64(node.Disk.Free)); {
		case node.Disk.Full():
			add(critical, "has a full disk", fmt.Sprintf("With %s free, its ranges refuse all writes but deletes. Add room or a node.", free))
		case node.Disk.Filling():
			add(warning, "is running out of disk", fmt.Sprintf("With %s free, it gives replicas up to nodes that have room. Add room or a node.", free))
		}
		if node.Standing == kv.Leaving {
			add(notice, "is being decommissioned", fmt.Sprintf("It still holds %s.", admin.Count(node.Replicas, "replica")))
		}
	}
	return list
}

func rangeConcerns(status *admin.Status) (list []concern) {
	if n := status.Leaderless; n > 0 {
		list = append(list, concern{
			critical, admin.Count(n, "range") + " without a leader",
			"Their keys can be neither read nor written. If it lasts, a majority of their replicas is down.", troubledLink,
		})
	}
	if n := status.UnderReplicated; n > 0 {
		list = append(list, concern{warning, admin.Count(n, "range") + " short of replicas", "They outlive fewer failures than they should.", troubledLink})
	}
	if len(status.Unmet) > 0 {
		first := status.Unmet[0]
		list = append(list, concern{
			warning, admin.Count(status.UnmetCount, "range") + " cannot be placed as the settings ask",
			fmt.Sprintf("Range %d: %s.", first.Range, first.Reason), troubledLink,
		})
	}
	for _, name := range status.Restoring {
		list = append(list, concern{
			Severity: warning, What: "The restore of " + name + " is unfinished", Advice: "It may lack keys. If 'rangekv restore' has stopped, run it again.",
		})
	}
	if status.Paused {
		list = append(list, concern{Severity: notice, What: "Rebalancing is paused", Advice: "Run 'rangekv config rebalance.paused false' to resume it."})
	}
	if status.Replicas < 3 {
		list = append(list, concern{
			Severity: notice, What: "Each range has only " + admin.Count(int(status.Replicas), "replica"),
			Advice: "It takes three to outlive the loss of a node. With three nodes, run 'rangekv config replicas 3'.",
		})
	}
	return list
}

func keyConcerns(catalog *kv.Catalog, heats []admin.Heat) (list []concern) {
	for _, heat := range heats {
		if heat.Share >= hotShare && heat.Rate >= float64(catalog.Settings.RangeBusyRate) {
			list = append(list, concern{
				notice, fmt.Sprintf("The key %.80q in %s takes %.0f%% of the work", heat.Key, heat.Keyspace, 100*heat.Share),
				"Its replicas can share its gets. A counter's increments need 'rangekv stripe'.",
				fmt.Sprint("#ranges?id=", heat.Range),
			})
		}
	}
	for _, keyspace := range catalog.Keyspaces {
		for _, index := range keyspace.Indexes {
			if index.State == kv.IndexFailed {
				list = append(list, concern{Severity: warning, What: fmt.Sprintf("The index %s of %s could not be built", index.Name, keyspace.Name), Advice: index.Failure})
			}
		}
	}
	return list
}
