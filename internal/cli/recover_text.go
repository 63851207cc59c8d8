package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/salvage"
	"github.com/rangekv/rangekv/kv"
)

// recoveryView is what is left of a cluster, and the backup of it if one was made.
type recoveryView struct {
	Cluster   string               `json:"cluster"`
	Found     []kv.NodeID          `json:"found_nodes"`
	Absent    []kv.NodeID          `json:"absent_nodes"`
	Fates     map[salvage.Fate]int `json:"fates"`
	Spans     []partView           `json:"spans"`
	Doubts    []doubtView          `json:"in_doubt"`
	Restoring []string             `json:"restoring,omitempty"`
	Backup    *backupView          `json:"backup,omitempty"`
}

type partView struct {
	admin.SpanView
	Fate    salvage.Fate `json:"fate"`
	Range   kv.RangeID   `json:"range,omitempty"`
	Node    kv.NodeID    `json:"node,omitempty"`
	Through kv.Revision  `json:"through,string,omitempty"`
}

type doubtView struct {
	Keyspace  string      `json:"keyspace"`
	Key       *string     `json:"key,omitempty"`
	KeyBase64 []byte      `json:"key_base64,omitempty"`
	Writes    int         `json:"writes"`
	Locked    kv.Revision `json:"locked,string"`

	rawKey string
}

func viewRemains(remains *salvage.Remains, all bool) recoveryView {
	v := recoveryView{
		Cluster: remains.Catalog.Cluster, Found: remains.Found, Absent: append([]kv.NodeID{}, remains.Absent...),
		Fates: map[salvage.Fate]int{salvage.Complete: 0, salvage.Behind: 0, salvage.Lost: 0},
		Spans: []partView{}, Doubts: []doubtView{}, Restoring: remains.Catalog.Restoring(),
	}
	for _, part := range remains.Parts {
		view := partView{SpanView: admin.ViewSpan(part.Keyspace.Name, &part.Keyspace.KeyspaceSpec, part.Span), Fate: part.Fate, Range: part.Range, Node: part.Node}
		if part.Fate == salvage.Behind && part.Keyspace.ID != kv.SystemKeyspace {
			view.Through = part.Through
		}
		if v.Fates[part.Fate]++; all || part.Fate != salvage.Complete {
			v.Spans = append(v.Spans, view)
		}
	}
	for _, doubt := range remains.Doubts {
		view := doubtView{Keyspace: doubt.Keyspace.Name, Writes: doubt.Writes, Locked: doubt.Locked, rawKey: kv.UserKey(doubt.Key)}
		view.Key, view.KeyBase64 = admin.TextOrBytes(view.rawKey)
		v.Doubts = append(v.Doubts, view)
	}
	return v
}

// formatInstant rounds down, so that whatever is before it is before the revision.
func formatInstant(revision kv.Revision) string {
	return time.Unix(0, int64(revision)).UTC().Format("2006-01-02T15:04:05.000Z")
}

func (p partView) missing(filled bool) string {
	switch {
	case p.Fate == salvage.Complete:
		return "-"
	case p.Keyspace == kv.SystemKeyspaceName:
		return "changes to keyspaces, indexes and settings"
	case p.Fate == salvage.Lost && filled && kv.KeyspaceOf(p.Span.Start).Class() != kv.Striping:
		return "writes since the earlier backup"
	case p.Fate == salvage.Lost:
		return "every key"
	case p.Through == 0:
		return "any write"
	}
	return "writes after " + formatInstant(p.Through)
}

func (v recoveryView) text(asked recovery) string {
	var s summary
	s.add("cluster", "%s", v.Cluster)
	s.add("nodes", "%s found; %s absent", formatNodes(v.Found), cmp.Or(formatNodes(v.Absent), "none"))
	s.add("spans", "%d complete, %d behind, %d lost", v.Fates[salvage.Complete], v.Fates[salvage.Behind], v.Fates[salvage.Lost])
	for _, d := range v.Doubts {
		s.add("in doubt", "%s from %s in %s, locked at %s", admin.Count(d.Writes, "write"), formatKey(d.rawKey), d.Keyspace, formatInstant(d.Locked))
	}
	for _, name := range v.Restoring {
		s.add("partial", "the restore of %s was unfinished", name)
	}
	text := new(strings.Builder)
	if fmt.Fprintf(text, "%s\n\n", &s); len(v.Spans) > 0 {
		table := newTable(text)
		fmt.Fprintln(table, "KEYSPACE\tSTART\tEND\tRANGE\tNODE\tFATE\tMAY BE MISSING")
		for _, p := range v.Spans {
			start, end := formatBounds(p.SpanView)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", p.Keyspace, start, end, orDash(p.Range), orDash(p.Node), p.Fate, p.missing(asked.fill))
		}
		_ = table.Flush() // it writes to memory
		fmt.Fprintln(text)
	}
	if v.Backup == nil {
		return text.String() + "This was a dry run. To act, give --to DIR and --yes."
	}
	return fmt.Sprintf("%swrote %s\nThe directories are retired. Start a new cluster on empty ones, and run 'rangekv restore' on %s.",
		text, v.Backup, printable(asked.to))
}
