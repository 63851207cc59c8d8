package console

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// history is a copy of the nodes' beats, so that each is fetched once.
type history struct {
	// now is cluster time, or this machine's if no node answered.
	now   kv.Revision
	beats map[kv.NodeID][]kv.Beat
	// answered has the nodes that gave their beats when last asked.
	answered map[kv.NodeID]bool
}

// newest returns the end of the last beat that is held of a node.
func (h history) newest(node kv.NodeID) kv.Revision {
	if beats := h.beats[node]; len(beats) > 0 {
		return beats[len(beats)-1].End
	}
	return 0
}

// plus returns the history with the nodes' answers. It forgets what a node has
// forgotten, which bounds it, and keeps a silent node's beats until they are old.
func (h history) plus(answers map[kv.NodeID]kv.Activity, wall time.Time) history {
	next := history{beats: map[kv.NodeID][]kv.Beat{}, answered: map[kv.NodeID]bool{}}
	for node, answer := range answers {
		next.now, next.answered[node] = max(next.now, answer.Now), true
	}
	next.now = cmp.Or(next.now, kv.Revision(wall.UnixNano()))
	for _, node := range slices.AppendSeq(slices.Collect(maps.Keys(h.beats)), maps.Keys(answers)) {
		answer := answers[node]
		next.beats[node] = slices.DeleteFunc(slices.Concat(h.beats[node], answer.Beats), func(beat kv.Beat) bool {
			return beat.End < answer.Oldest || beat.End+kv.Revision(kv.ActivityLife) < next.now
		})
	}
	return next
}

func (h history) all() iter.Seq[*kv.Beat] {
	return func(yield func(*kv.Beat) bool) {
		for _, beats := range h.beats {
			for i := range beats {
				if !yield(&beats[i]) {
					return
				}
			}
		}
	}
}
