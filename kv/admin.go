package kv

import "time"

// The JSON bodies of administrative operations.

// InitSpec is what an operator chooses about a new cluster.
type InitSpec struct {
	Replicas int `json:"replicas"`
	// Survive is empty for the widest level that the localities allow.
	Survive Level `json:"survive"`
}

// Probe asks a node which cluster it belongs to.
type Probe struct {
	From Node `json:"from"`
	// Reserve asks a node with no cluster to wait for the one that From is
	// founding. A probe without it ends that wait.
	Reserve bool `json:"reserve"`
}

// ProbeAnswer answers a Probe.
type ProbeAnswer struct {
	Node Node `json:"node"`
	// Cluster is empty until the node has one.
	Cluster string `json:"cluster"`
	// Contacts are the addresses through which it hopes to join.
	Contacts []string `json:"contacts"`
}

// NodeState is a node's health, as the system range's leader sees it.
type NodeState string

// The states of a node.
const (
	Live     NodeState = "live"
	Stopping NodeState = "stopping"
	Suspect  NodeState = "suspect"
	Dead     NodeState = "dead"
)

// Overview is the current catalog, and the health of its nodes.
type Overview struct {
	Catalog Catalog              `json:"catalog"`
	States  map[NodeID]NodeState `json:"states"`
}

// Pin keeps the versions that a reader needs. A zero Revision releases it.
type Pin struct {
	ID       uint64   `json:"id"`
	Revision Revision `json:"revision"`
}

// PinLife is how long a pin holds unless it is renewed.
const PinLife = 30 * time.Second

// Load is the work of one range, as its leader measures it.
type Load struct {
	Reads  float64 `json:"reads,omitempty"`  // a second
	Writes float64 `json:"writes,omitempty"` // a second
}

// Total returns the requests a second.
func (l Load) Total() float64 { return l.Reads + l.Writes }

// Report tells the system range of the ranges that a node leads.
type Report struct {
	Node   NodeID        `json:"node"`
	Ranges []RangeReport `json:"ranges"`
}

// RangeReport is one range in a Report.
type RangeReport struct {
	ID   RangeID `json:"id"`
	Term uint64  `json:"term"`
	Load Load    `json:"load"`
	// Held is set while a leader that was placed by hand is to be left alone.
	Held bool `json:"held,omitempty"`
}

// ReplicaStatus is one replica's view of its range.
type ReplicaStatus struct {
	Route
	State   RangeState `json:"state"`
	Leading bool       `json:"leading"`
	Applied uint64     `json:"applied"`
	Keys    int64      `json:"keys"`
	Bytes   int64      `json:"bytes"`
	Load    Load       `json:"load"`
}

// DigestID names the digests that one OpChecksum began.
type DigestID struct {
	Range RangeID `json:"range"`
	Index uint64  `json:"index"`
}

// Digest sums up a replica's data at one log index.
type Digest struct {
	Sum uint64 `json:"sum"`
	// Counted is what the store holds, and Recorded what the range's writes and
	// splits say that it should.
	Counted  Usage `json:"counted"`
	Recorded Usage `json:"recorded"`
}

// Usage counts live keys, and the bytes of those keys and their values.
type Usage struct {
	Keys  int64 `json:"keys"`
	Bytes int64 `json:"bytes"`
}

// UsageOf returns the usage of one stored key and its value.
func UsageOf(keyBytes, valueBytes int) Usage {
	return Usage{Keys: 1, Bytes: int64(keyBytes - keyspacePrefixBytes + valueBytes)}
}

// Plus returns the sum.
func (u Usage) Plus(o Usage) Usage { return Usage{Keys: u.Keys + o.Keys, Bytes: u.Bytes + o.Bytes} }

// Minus returns the difference.
func (u Usage) Minus(o Usage) Usage { return Usage{Keys: u.Keys - o.Keys, Bytes: u.Bytes - o.Bytes} }

// Append encodes the usage.
func (u Usage) Append(b []byte) []byte { return AppendInt(AppendInt(b, u.Keys), u.Bytes) }

// Usage reads a usage.
func (d *Decoder) Usage() Usage { return Usage{Keys: d.Int(), Bytes: d.Int()} }
