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

// merge joins small, cold neighbours, after bringing them onto the same nodes.
// The range of a key that has cooled rejoins its left neighbour even if that is
// busy or large, since only the right range pauses.
func (p *planner) merge() {
	planned := 0
	for i := 1; i < len(p.Ranges); i++ {
		left, right := &p.Ranges[i-1], &p.Ranges[i]
		limit := p.Settings.RangeMaxBytes / mergeDivisor
		if right.Span.Single() {
			limit = p.Settings.RangeMaxBytes / 20 * 19
		}
		if !right.Cold || !left.Cold && !right.Span.Single() || right.Manual || left.Held || right.Held || left.Bytes+right.Bytes > limit ||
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

func (p *planner) allUp(r *Range) bool {
	return r.Leader != 0 && !slices.ContainsFunc(r.Replicas, func(replica kv.Replica) bool { return p.byID[replica.Node].State != kv.Live })
}

func (p *planner) mergePair(i int) {
	left, right := &p.Ranges[i-1], &p.Ranges[i]
	if slices.Equal(left.Voters(), right.Voters()) {
		p.step(i-1, Step{Kind: Merge, Key: right.Span.End}, "it and range %d are quiet, and hold only %s between them",
			right.ID, humanize.IBytes(uint64(left.Bytes+right.Bytes)))
		return
	}
	mover, anchor := i, left
	if left.Cold && left.Bytes < right.Bytes {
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
