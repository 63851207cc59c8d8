package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

const (
	pageItems = 100

	showTroubled = "troubled"
	showChanging = "changing"
)

// page is a part of a list.
type page[T any] struct {
	Offset int `json:"offset"`
	Size   int `json:"size"`
	Total  int `json:"total"`
	Items  []T `json:"items"`
}

// pageOf takes the offset from a query. One past the end, as when a list has shrunk, gives the last page.
func pageOf[T, V any](all []T, query url.Values, view func(T) V) page[V] {
	offset, _ := strconv.Atoi(query.Get("offset")) // zero if absent
	p := page[V]{Offset: max(min(offset, len(all)-1), 0) / pageItems * pageItems, Size: pageItems, Total: len(all), Items: []V{}}
	for _, item := range all[p.Offset:min(p.Offset+pageItems, len(all))] {
		p.Items = append(p.Items, view(item))
	}
	return p
}

// admits reports whether a query has a parameter at some value, or not at all.
func admits(query url.Values, name, value string) bool {
	return cmp.Or(query.Get(name), value) == value
}

// eventsView adds the kinds that there are events of.
type eventsView struct {
	page[kv.Event]
	Kinds []string `json:"kinds"`
}

// viewEvents lists the newest first. The query may have a kind.
func viewEvents(seen *look, query url.Values) any {
	events := slices.DeleteFunc(slices.Clone(seen.events), func(e kv.Event) bool { return !admits(query, "kind", e.Kind) })
	slices.Reverse(events)
	kinds := []string{}
	for _, event := range seen.events {
		kinds = append(kinds, event.Kind)
	}
	slices.Sort(kinds)
	return eventsView{page: pageOf(events, query, func(e kv.Event) kv.Event { return e }), Kinds: slices.Compact(kinds)}
}

// rangeView adds what is wrong with a range.
type rangeView struct {
	admin.RangeView
	// Silent are the voters that did not answer.
	Silent []kv.NodeID `json:"silent"`
	Short  bool        `json:"short"`
	Unmet  string      `json:"unmet,omitempty"`
}

// rangeOrders gives what the ranges may be sorted by, most first.
var rangeOrders = map[string]func(*admin.Range) float64{
	"load": func(r *admin.Range) float64 { return r.Load.Total() },
	"size": func(r *admin.Range) float64 { return float64(r.Bytes) },
}

// viewRanges lists in key order. The query may have a keyspace, an id, a key, what to show, and another sort.
func viewRanges(seen *look, query url.Values) any {
	survey, unmet := &seen.survey, map[kv.RangeID]string{}
	for _, u := range survey.Unmet {
		unmet[u.Range] = u.Reason
	}
	holders := map[kv.KeyspaceID]string{}
	for i := range survey.Catalog.Keyspaces {
		if keyspace := &survey.Catalog.Keyspaces[i]; !keyspace.Hidden() {
			holders[keyspace.ID] = keyspace.Key(query.Get("key"))
		}
	}
	var ranges []*admin.Range
	for i := range survey.Ranges {
		r := &survey.Ranges[i]
		switch show := query.Get("show"); {
		case !admits(query, "keyspace", r.Keyspace), !admits(query, "id", strconv.FormatUint(uint64(r.ID), 10)):
		case query.Get("key") != "" && !r.Span.Contains(holders[kv.KeyspaceOf(r.Span.Start)]):
		case show == showChanging && r.State == kv.Active:
		case show == showTroubled && r.Leader != 0 && !r.ShortOf(survey.Catalog.Settings.Replicas) && unmet[r.ID] == "":
		default:
			ranges = append(ranges, r)
		}
	}
	if measure := rangeOrders[query.Get("sort")]; measure != nil {
		slices.SortStableFunc(ranges, func(a, b *admin.Range) int { return cmp.Compare(measure(b), measure(a)) })
	}
	return pageOf(ranges, query, func(r *admin.Range) rangeView {
		return rangeView{RangeView: r.View(), Silent: r.Silent(), Short: r.ShortOf(survey.Catalog.Settings.Replicas), Unmet: unmet[r.ID]}
	})
}
