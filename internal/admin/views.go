package admin

import (
	"cmp"
	"unicode/utf8"

	"github.com/rangekv/rangekv/kv"
)

// The JSON in which the command line and the console show things.

// NodeView is a node as users see it.
type NodeView struct {
	ID           kv.NodeID    `json:"id"`
	Addr         string       `json:"addr"`
	State        kv.NodeState `json:"state"`
	Locality     kv.Locality  `json:"locality"`
	Weight       float64      `json:"weight"`
	Replicas     int          `json:"replicas"`
	Leaders      int          `json:"leaders"`
	Standing     string       `json:"standing"`
	Bytes        int64        `json:"bytes"`
	DiskFree     int64        `json:"disk_free_bytes"`
	DiskCapacity int64        `json:"disk_capacity_bytes"`
	Reads        float64      `json:"reads_per_second"`
	Writes       float64      `json:"writes_per_second"`
	Speaks       kv.Protocols `json:"protocols"`

	RawStanding kv.Standing `json:"-"`
}

// View returns the node as users see it.
func (n Node) View() NodeView {
	return NodeView{
		ID: n.ID, Addr: n.Addr, State: n.State, Locality: n.Locality, Weight: n.Weight,
		Replicas: n.Replicas, Leaders: n.Leaders, Standing: ViewStanding(n.Standing), RawStanding: n.Standing,
		Bytes: n.Bytes, DiskFree: n.Disk.Free, DiskCapacity: n.Disk.Capacity, Reads: n.Load.Reads, Writes: n.Load.Writes,
		Speaks: n.Speaks,
	}
}

// ViewStanding names a standing, the usual one too.
func ViewStanding(standing kv.Standing) string { return cmp.Or(string(standing), "member") }

// SpanView is a span as users see it. An open bound is the empty string. In a
// hashed keyspace each bound is a key in a partition, and an empty one is its start.
type SpanView struct {
	Keyspace     string  `json:"keyspace"`
	Start        *string `json:"start,omitempty"`
	StartBase64  []byte  `json:"start_base64,omitempty"`
	End          *string `json:"end,omitempty"`
	EndBase64    []byte  `json:"end_base64,omitempty"`
	Partition    *int    `json:"partition,omitempty"`
	EndPartition *int    `json:"end_partition,omitempty"`

	Span kv.Span `json:"-"`
	// Scheme is set along with Partition.
	Scheme string `json:"-"`
}

// ViewSpan returns a span of a keyspace as users see it.
func ViewSpan(keyspace string, spec *kv.KeyspaceSpec, span kv.Span) SpanView {
	view := SpanView{Keyspace: keyspace, Span: span}
	view.Start, view.StartBase64 = TextOrBytes(kv.UserKey(span.Start))
	view.End, view.EndBase64 = TextOrBytes(kv.UserKey(span.End))
	if id := kv.KeyspaceOf(span.Start); id.Class().Partitioned() {
		view.Scheme, view.Partition, view.EndPartition = spec.Scheme, new(kv.PartitionOf(span.Start)), new(spec.Partitions())
		if kv.KeyspaceOf(span.End) == id {
			*view.EndPartition = kv.PartitionOf(span.End)
		}
	}
	return view
}

// RangeView is a range as users see it.
type RangeView struct {
	ID kv.RangeID `json:"id"`
	SpanView
	Epoch    kv.Epoch     `json:"epoch"`
	State    string       `json:"state"`
	Leader   kv.NodeID    `json:"leader"`
	Replicas []kv.NodeID  `json:"replicas"`
	Keys     int64        `json:"keys"`
	Bytes    int64        `json:"bytes"`
	Reads    float64      `json:"reads_per_second"`
	Writes   float64      `json:"writes_per_second"`
	Progress ProgressView `json:"progress,omitzero"`
	Spread   bool         `json:"reads_spread,omitempty"`
}

// View returns the range as users see it.
func (r Range) View() RangeView {
	return RangeView{
		ID: r.ID, SpanView: ViewSpan(r.Keyspace, r.Spec, r.Span), Epoch: r.Epoch, State: r.State.String(), Leader: r.Leader, Replicas: r.Voters(),
		Keys: r.Keys, Bytes: r.Bytes, Reads: r.Load.Reads, Writes: r.Load.Writes,
		Progress: viewProgress(r.Progress), Spread: r.Spread,
	}
}

// ProgressView is how far a range's change has come.
type ProgressView struct {
	Phase  string    `json:"phase"`
	From   kv.NodeID `json:"from,omitempty"`
	To     kv.NodeID `json:"to,omitempty"`
	Copied int64     `json:"copied_bytes"`
}

func viewProgress(p kv.Progress) ProgressView {
	return ProgressView{Phase: p.Phase, From: p.Move.From, To: p.Move.To, Copied: p.Copied}
}

// ChangeView is a change under way.
type ChangeView struct {
	Range kv.RangeID `json:"range"`
	State string     `json:"state"`
	ProgressView
}

// ViewChange returns the change that a range is undergoing.
func ViewChange(status kv.ReplicaStatus) ChangeView {
	return ChangeView{Range: status.ID, State: status.State.String(), ProgressView: viewProgress(status.Progress)}
}

// HeatView is a Heat as users see it.
type HeatView struct {
	Keyspace  string     `json:"keyspace"`
	Key       *string    `json:"key,omitempty"`
	KeyBase64 []byte     `json:"key_base64,omitempty"`
	Range     kv.RangeID `json:"range"`
	Share     float64    `json:"share"`
	Rate      float64    `json:"requests_per_second"`
	Partition *int       `json:"partition,omitempty"`

	RawKey string `json:"-"`
}

// View returns the heat as users see it.
func (h Heat) View() HeatView {
	view := HeatView{Keyspace: h.Keyspace, Range: h.Range, Share: h.Share, Rate: h.Rate, Partition: h.Partition, RawKey: h.Key}
	view.Key, view.KeyBase64 = TextOrBytes(h.Key)
	return view
}

// TextOrBytes returns a key for a field of JSON if it is UTF-8, and otherwise for that field's twin in base64.
func TextOrBytes(key string) (*string, []byte) {
	if utf8.ValidString(key) {
		return &key, nil
	}
	return nil, []byte(key)
}
