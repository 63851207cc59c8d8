package kv

import (
	"iter"

	"github.com/tidwall/btree"
)

// RangeMap maps disjoint spans to values. The zero value is empty.
type RangeMap[V any] struct {
	byStart btree.Map[string, mapEntry[V]]
}

type mapEntry[V any] struct {
	end   string
	value V
}

// Len returns the number of spans.
func (m *RangeMap[V]) Len() int { return m.byStart.Len() }

// Find returns the value of the span that holds p.
func (m *RangeMap[V]) Find(p Point) (value V, ok bool) {
	m.byStart.Descend(p.Key, func(start string, e mapEntry[V]) bool {
		if p.Below && start == p.Key {
			return true
		}
		if ok = (Span{Start: start, End: e.end}).Holds(p); ok {
			value = e.value
		}
		return false
	})
	return value, ok
}

// Overlapping yields, in order, the spans that share a key with span.
func (m *RangeMap[V]) Overlapping(span Span) iter.Seq2[Span, V] {
	return func(yield func(Span, V) bool) {
		first := span.Start
		m.byStart.Descend(span.Start, func(start string, e mapEntry[V]) bool {
			if e.end > span.Start {
				first = start
			}
			return false
		})
		m.byStart.Ascend(first, func(start string, e mapEntry[V]) bool {
			return start < span.End && yield(Span{Start: start, End: e.end}, e.value)
		})
	}
}

// Values yields every value, in key order.
func (m *RangeMap[V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.byStart.Scan(func(_ string, e mapEntry[V]) bool { return yield(e.value) })
	}
}

// Set maps span to value. Spans that it overlaps keep the keys outside it.
func (m *RangeMap[V]) Set(span Span, value V) {
	m.Clear(span)
	m.byStart.Set(span.Start, mapEntry[V]{end: span.End, value: value})
}

// Clear unmaps the keys of span.
func (m *RangeMap[V]) Clear(span Span) {
	var overlapped []Span
	for old := range m.Overlapping(span) {
		overlapped = append(overlapped, old)
	}
	for _, old := range overlapped {
		e, _ := m.byStart.Delete(old.Start)
		if old.Start < span.Start {
			m.byStart.Set(old.Start, mapEntry[V]{end: span.Start, value: e.value})
		}
		if span.End < old.End {
			m.byStart.Set(span.End, e)
		}
	}
}
