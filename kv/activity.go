package kv

import "time"

// Activity is what a node has lately served.
type Activity struct {
	// Now is cluster time, and Oldest the End of the first beat that the node still has, or else Now.
	Now    Revision `json:"now"`
	Oldest Revision `json:"oldest"`
	// Beats are oldest first. A time with no requests has none.
	Beats []Beat `json:"beats"`
}

// Beat is about a second of a node's Activity.
type Beat struct {
	// End is in cluster time.
	End    Revision      `json:"end"`
	Lasted time.Duration `json:"lasted"`
	// Load is that of the ranges which the node leads, and Samples divides it among a few keys.
	Load    Load      `json:"load,omitzero"`
	Samples []Sampled `json:"samples,omitempty"`
	// Latencies are of the requests that arrived at the node.
	Latencies Latencies `json:"latencies,omitzero"`
}

// ActivityLife is how long a node keeps a Beat.
const ActivityLife = 10 * time.Minute

// Latencies count a sample of requests by how long they took.
type Latencies struct {
	Reads  Histogram `json:"reads,omitzero"`
	Writes Histogram `json:"writes,omitzero"`
}

// Histogram counts durations. The first bucket has those up to FirstBucket, each
// next one reaches twice as far, and the last has no bound.
type Histogram [21]uint64

// FirstBucket is the bound of a Histogram's first bucket.
const FirstBucket = 25 * time.Microsecond

// Plus returns the sum.
func (h Histogram) Plus(o Histogram) Histogram {
	for i := range h {
		h[i] += o[i]
	}
	return h
}

// Minus returns what has been counted since an earlier state.
func (h Histogram) Minus(earlier Histogram) Histogram {
	for i := range h {
		h[i] -= earlier[i]
	}
	return h
}

// Quantile returns the duration that a part of those counted are within, or zero
// if none are. It takes them to be even within a bucket.
func (h Histogram) Quantile(part float64) time.Duration {
	rank := 0.0
	for _, count := range h {
		rank += part * float64(count)
	}
	var low, found time.Duration
	for i, count := range h {
		high := FirstBucket << i
		if count > 0 && rank > 0 {
			found = low + time.Duration(float64(high-low)*min(rank/float64(count), 1))
		}
		low, rank = high, rank-float64(count)
	}
	return found
}
