package rebalance

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rangekv/rangekv/kv"
)

const (
	// mergeDivisor keeps what may merge far below what must split.
	mergeDivisor = 3
	// maxMerges bounds the merges, and the moves for them, in one pass.
	maxMerges = 32
)

// merge joins neighbours, after bringing them onto the same nodes.
func (p *planner) merge() {
	planned := 0
	for i := 1; i < len(p.Ranges); i++ {
		left, right := &p.Ranges[i-1], &p.Ranges[i]
		if !p.worthMerging(left, right) || right.Manual || left.Held || right.Held ||
			kv.KeyspaceOf(left.Span.Start) != kv.KeyspaceOf(right.Span.Start) || p.plots[i-1] != p.plots[i] {
			continue
		}
		if !p.stepped[i-1] && !p.stepped[i] && planned < maxMerges && p.allUp(left) && p.allUp(right) {
			planned++
			p.mergePair(i)
		}
		// The pair is left alone until it has merged, or evening out bytes would undo its moves.
		p.stepped[i-1], p.stepped[i] = true, true
		i++
	}
}

// worthMerging is true of small, cold neighbours. The range of a key that has cooled rejoins its left neighbour
// even if that is busy or large, since only the right range pauses. A Detour joins any but a hot key's.
func (p *planner) worthMerging(left, right *Range) bool {
	bytes, most := left.Bytes+right.Bytes, p.Settings.RangeMaxBytes
	if right.Cold && right.Span.Single() || left.Detour && !right.Span.Single() || right.Detour && !left.Span.Single() {
		return bytes <= most/20*19
	}
	return left.Cold && right.Cold && bytes <= most/mergeDivisor
}

func (p *planner) allUp(r *Range) bool {
	return r.Leader != 0 && !slices.ContainsFunc(r.Replicas, func(replica kv.Replica) bool { return p.byID[replica.Node].State != kv.Live })
}

func (p *planner) mergePair(i int) {
	left, right := &p.Ranges[i-1], &p.Ranges[i]
	if slices.Equal(left.Voters(), right.Voters()) {
		if step := (Step{Kind: Merge, Key: right.Span.End}); left.Detour || right.Detour {
			p.step(i-1, step, "scans pass through both it and range %d, and one of them is empty", right.ID)
		} else {
			p.step(i-1, step, "it and range %d are quiet, and hold only %s between them", right.ID, humanize.IBytes(uint64(left.Bytes+right.Bytes)))
		}
		return
	}
	mover, anchor := i, left
	if left.Detour || left.Cold && left.Bytes < right.Bytes {
		mover, anchor = i-1, right
	}
	r := &p.Ranges[mover]
	for _, move := range Colocate(r.Descriptor, anchor.Descriptor) {
		if from, to := p.byID[move.From], p.byID[move.To]; p.canSend(r) && p.accepts(r, from, to, perDomain(len(r.Replicas))) &&
			p.welcomes(r, from, to) {
			p.move(mover, from, to, "it is to merge with range %d", anchor.ID)
			return
		}
	}
}

// Colocate returns every move that brings a range one step nearer to another's nodes.
func Colocate(mover, anchor *kv.Descriptor) (moves []kv.Move) {
	for _, from := range mover.Voters() {
		for _, to := range anchor.Voters() {
			if !anchor.VotesOn(from) && !mover.VotesOn(to) {
				moves = append(moves, kv.Move{From: from, To: to})
			}
		}
	}
	return moves
}
