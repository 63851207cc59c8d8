package host

import (
	"math"
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/split"
)

const (
	// The nodes of a cluster put about clusterBeatKeys in their beats between them.
	clusterBeatKeys = 256
	fewestBeatKeys  = 8
	mostBeatKeys    = 64
	// maxActivityBytes shortens the history of a node whose keys are long.
	maxActivityBytes = 4 << 20
)

// activity remembers what the sweeps have seen of the load, for the console. It decides nothing.
type activity struct {
	beats     []kv.Beat
	bytes     int
	at        time.Duration
	latencies kv.Latencies
}

// loaded is a range that a sweep found to have load.
type loaded struct {
	id     kv.RangeID
	load   kv.Load
	sample func() split.Sample
}

func (h *Host) noteActivity(ranges []loaded) {
	a := &h.activity
	beat := kv.Beat{Lasted: min(h.env.Now-a.at, 2*sweepEvery)}
	beat.End, _ = h.clusterTime() // a node that is cut off goes by what it last knew
	a.at = h.env.Now
	if h.Latencies != nil {
		all := h.Latencies()
		beat.Latencies = kv.Latencies{Reads: all.Reads.Minus(a.latencies.Reads), Writes: all.Writes.Minus(a.latencies.Writes)}
		a.latencies = all
	}
	for _, r := range ranges {
		beat.Load = beat.Load.Plus(r.load)
	}
	keys := min(max(clusterBeatKeys/len(h.membership.catalog.Nodes), fewestBeatKeys), mostBeatKeys)
	// The offset differs from beat to beat, so that a light range has its turn.
	const offsets = 1009
	beat.Samples = drawKeys(ranges, beat.Load.Work/float64(keys), float64(beat.End%offsets)/offsets)
	a.add(beat)
}

// drawKeys lays the ranges' work end to end, and takes a key at every stride of
// it, from an offset that is a part of one. Each key stands for a stride of work.
func drawKeys(ranges []loaded, stride, offset float64) (samples []kv.Sampled) {
	for _, r := range ranges {
		strides := r.load.Work / stride
		due, rest := math.Modf(offset + strides)
		if offset = rest; due == 0 {
			continue
		}
		// A range draws one touch for so much work at most, so any more would be old.
		recent := r.sample()
		recent = recent[max(len(recent)-int(min(due, math.Ceil(r.load.Work/split.MinStride))), 0):]
		sampled := kv.Sampled{Range: r.id, Load: r.load.Times(due / strides)}
		for _, touch := range recent {
			sampled.Keys = append(sampled.Keys, kv.Key(touch.Key))
		}
		samples = append(samples, sampled)
	}
	return samples
}

// add keeps a beat unless it is idle, and forgets what is too old or too much.
func (a *activity) add(beat kv.Beat) {
	if beat.Load.Work > 0 || beat.Latencies != (kv.Latencies{}) {
		a.beats, a.bytes = append(a.beats, beat), a.bytes+keyBytes(beat)
	}
	for len(a.beats) > 0 && (a.bytes > maxActivityBytes || a.beats[0].End+kv.Revision(kv.ActivityLife) < beat.End) {
		a.bytes -= keyBytes(a.beats[0])
		a.beats[0], a.beats = kv.Beat{}, a.beats[1:]
	}
}

func keyBytes(beat kv.Beat) (bytes int) {
	for _, sampled := range beat.Samples {
		for _, key := range sampled.Keys {
			bytes += len(key)
		}
	}
	return bytes
}

// since returns the beats that ended after a time.
func (a *activity) since(after, now kv.Revision) kv.Activity {
	answer := kv.Activity{Now: now, Oldest: now}
	if len(a.beats) > 0 {
		answer.Oldest = a.beats[0].End
	}
	if first := slices.IndexFunc(a.beats, func(beat kv.Beat) bool { return beat.End > after }); first >= 0 {
		answer.Beats = a.beats[first:]
	}
	return answer
}
