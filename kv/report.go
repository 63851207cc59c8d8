package kv

import "time"

// The JSON bodies in which nodes describe their replicas.

// Load is the work of one range, as its leader measures it. Each is for a second.
type Load struct {
	Reads  float64 `json:"reads,omitempty"`
	Writes float64 `json:"writes,omitempty"`
	// Passing are the Reads that are scans from the start of the range or before, which no split would relieve.
	Passing float64 `json:"passing,omitempty"`
	// Work weighs requests by their kind and bytes. A small get is 1.
	Work float64 `json:"work,omitempty"`
}

// Total returns the requests a second.
func (l Load) Total() float64 { return l.Reads + l.Writes }

// Times returns the load, scaled.
func (l Load) Times(f float64) Load {
	return Load{Reads: l.Reads * f, Writes: l.Writes * f, Passing: l.Passing * f, Work: l.Work * f}
}

// Plus returns the sum.
func (l Load) Plus(o Load) Load {
	return Load{Reads: l.Reads + o.Reads, Writes: l.Writes + o.Writes, Passing: l.Passing + o.Passing, Work: l.Work + o.Work}
}

// Spread divides the load of a range whose gets go to all its replicas: into
// what falls on the leader alone, and what falls on each replica.
func (l Load) Spread(replicas int) (own, each Load) {
	gets := Load{Reads: l.Reads, Work: min(l.Reads, l.Work)}
	return l.Plus(gets.Times(-1)), gets.Times(1 / float64(replicas))
}

// Shape is how a range's work falls among its keys.
type Shape struct {
	// HotKey is the key with the most, which is HotShare of it.
	HotKey   Key     `json:"hot_key,omitempty"`
	HotShare float64 `json:"hot_share,omitempty"`
	// Divisible is set if some boundary would divide the work, now and later.
	Divisible bool `json:"divisible,omitempty"`
}

// Report tells the system range of the ranges that a node leads.
type Report struct {
	Node   NodeID        `json:"node"`
	Ranges []RangeReport `json:"ranges"`
	// At is by the node's own clock. It orders the reports of a range's term.
	At time.Duration `json:"at"`
}

// RangeReport is one range in a Report.
type RangeReport struct {
	ID    RangeID `json:"id"`
	Epoch Epoch   `json:"epoch"`
	Term  uint64  `json:"term"`
	Bytes int64   `json:"bytes"`
	// Measured is set once its leader has led long enough to know the Load.
	Measured bool  `json:"measured,omitempty"`
	Load     Load  `json:"load,omitzero"`
	Shape    Shape `json:"shape,omitzero"`
	// State and Move are of the change under way.
	State RangeState `json:"state,omitempty"`
	Move  Move       `json:"move,omitzero"`
	// Held is set while a leader that was placed by hand is to be left alone.
	Held   bool `json:"held,omitempty"`
	Manual bool `json:"manual,omitempty"`
	// Orphaned is the last revision at which rows went and left their entries in a global index.
	Orphaned Revision `json:"orphaned,omitempty"`
}

// Publication tells the directory of a change.
type Publication struct {
	// Kind is the state that the range was in during it.
	Kind    RangeState   `json:"kind"`
	Results []Descriptor `json:"results"`
	// Bytes has the size of each result.
	Bytes []int64 `json:"bytes"`
	// Move is what the last result does next, as a placed child.
	Move Move `json:"move,omitzero"`
	// Reason is empty if an operator asked for it.
	Reason string `json:"reason"`
}

// Holding is a replica that a node has, and asks whether it still should.
type Holding struct {
	Range   RangeID   `json:"range"`
	Replica ReplicaID `json:"replica"`
	// Start and Epoch are empty if the replica has no data.
	Start Key   `json:"start,omitempty"`
	Epoch Epoch `json:"epoch,omitempty"`
}

// ReplicaStatus is one replica's view of its range.
type ReplicaStatus struct {
	Route
	State   RangeState `json:"state"`
	Leading bool       `json:"leading"`
	Applied uint64     `json:"applied"`
	Keys    int64      `json:"keys"`
	Bytes   int64      `json:"bytes"`
	// Orphaned is as in a RangeReport.
	Orphaned Revision `json:"orphaned,omitempty"`

	// The rest is known only to the leader.
	Load     Load     `json:"load,omitzero"`
	Strain   Strain   `json:"strain,omitzero"`
	Progress Progress `json:"progress,omitzero"`
	// Spread is set while the range's gets go to all its replicas.
	Spread bool `json:"spread,omitempty"`
}

// Strain is how hard a range finds its writes.
type Strain struct {
	// Busy is the part of the time in which it has writes in flight.
	Busy float64 `json:"busy,omitempty"`
	// Queued is the mean time that a batch of writes waits before that.
	Queued time.Duration `json:"queued,omitempty"`
	// Lag is the most entries that a follower which is up lacks.
	Lag uint64 `json:"lag,omitempty"`
}

// Progress is how far a range's change has come.
type Progress struct {
	// Phase says what it is doing, in words.
	Phase string `json:"phase,omitempty"`
	Move  Move   `json:"move,omitzero"`
	// Copied is the bytes sent so far. With history, it can pass the range's size.
	Copied int64 `json:"copied,omitempty"`
}

// Sampled is a sample of the keys that a range has lately worked on. Each stands
// for an equal part of its work.
type Sampled struct {
	Range RangeID `json:"range"`
	Load  Load    `json:"load"`
	Keys  []Key   `json:"keys"`
}
