package txn

import (
	"slices"
	"sort"
	"strings"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// part is the steps of a transaction that lie in one range.
type part struct {
	span  kv.Span
	steps []kv.Step
	// index has each step's place in the whole. It is nil if the part is the whole.
	index []int
}

func (p *part) request(op kv.Op, txn kv.Txn) kv.Request {
	txn.Steps = p.steps
	return kv.Request{Op: op, Key: p.span.Start, End: p.span.End, Value: txn.Append(nil)}
}

// plan divides steps among ranges, in the order of keys. If it lacks a boundary, it returns the key to locate.
func plan(steps []kv.Step, rangeEnd route.Boundaries) (parts []part, unknown string) {
	if whole, ok := inOneRange(steps, rangeEnd); ok {
		return []part{{span: whole, steps: steps}}, ""
	}
	spans := make([]kv.Span, len(steps))
	for i := range steps {
		spans[i] = steps[i].Span()
	}
	sorted := slices.Clone(spans)
	slices.SortFunc(sorted, func(a, b kv.Span) int { return strings.Compare(a.Start, b.Start) })
	end := ""
	for _, span := range sorted {
		for ; !span.Empty(); span.Start = end {
			if span.Start >= end {
				if end = rangeEnd(span.Start); end == "" {
					return nil, span.Start
				}
				parts = append(parts, part{span: kv.Span{Start: span.Start}})
			}
			last := &parts[len(parts)-1].span
			last.End = max(last.End, min(span.End, end))
		}
	}
	for i, span := range spans {
		first := sort.Search(len(parts), func(j int) bool { return parts[j].span.End > span.Start })
		for j := first; j < len(parts) && parts[j].span.Overlaps(span); j++ {
			parts[j].steps, parts[j].index = append(parts[j].steps, steps[i].Within(parts[j].span)), append(parts[j].index, i)
		}
	}
	return parts, ""
}

// inOneRange returns the bounds of some steps, if all are on keys of one range.
func inOneRange(steps []kv.Step, rangeEnd route.Boundaries) (kv.Span, bool) {
	if len(steps) == 0 {
		return kv.Span{}, false
	}
	first, last := steps[0].Key, steps[0].Key
	for i := range steps {
		if first, last = min(first, steps[i].Key), max(last, steps[i].Key); steps[i].End != "" {
			return kv.Span{}, false
		}
	}
	return kv.Span{Start: first, End: last + "\x00"}, last < rangeEnd(first)
}
