package console

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

const (
	maxBands    = 8
	maxBandRows = 96
	maxRows     = 192
	// maxBoundaries is the most that leave any heat to be seen between them.
	maxBoundaries = 48
)

// heatMap is the load on the keys over time.
type heatMap struct {
	// Bands are the keyspaces with the most load or splits. Omitted counts the others that have any.
	Bands   []band `json:"bands"`
	Omitted int    `json:"omitted"`
}

// band is one keyspace. Each range has a height in proportion to its keys, and those that were sampled are spaced evenly in it.
type band struct {
	Keyspace string    `json:"keyspace"`
	Rows     []heatRow `json:"rows"`
	Ranges   int       `json:"ranges"`
	// Boundaries is empty if there are too many to draw.
	Boundaries []boundary `json:"boundaries"`
	Splits     []split    `json:"splits"`
}

// heatRow has the first key that is known to lie in it, if any is.
type heatRow struct {
	Key       *string `json:"key,omitempty"`
	KeyBase64 []byte  `json:"key_base64,omitempty"`
	Partition *int    `json:"partition,omitempty"`
	// Rates has the requests a second in each column, rounded up.
	Rates []float64 `json:"rates"`
}

// boundary is where a range starts. At runs from 0, at the top of its band, to 1.
type boundary struct {
	At float64 `json:"at"`
	// Since is zero if the boundary is older than the timeline.
	Since int64 `json:"since"`
}

// split is one whose boundary still stands.
type split struct {
	boundary
	What   string `json:"what"`
	Reason string `json:"reason"`
}

// sketch gathers what a band is drawn from.
type sketch struct {
	keyspace *kv.Keyspace
	requests float64
	// place has each stored key that is known and, once they all are, how far down the band it is.
	place  map[kv.Key]float64
	ranges []*admin.Range
	splits map[kv.RangeID]kv.Event
}

func drawHeat(seen *look, t timeline) heatMap {
	sketches := sketchKeyspaces(seen, t)
	shown := slices.DeleteFunc(slices.Collect(maps.Values(sketches)), func(s *sketch) bool { return s.requests == 0 && len(s.splits) == 0 })
	slices.SortFunc(shown, func(a, b *sketch) int {
		return cmp.Or(cmp.Compare(b.requests, a.requests), cmp.Compare(a.keyspace.ID, b.keyspace.ID))
	})
	m := heatMap{Bands: []band{}, Omitted: max(len(shown)-maxBands, 0)}
	shown = shown[:len(shown)-m.Omitted]
	// By name, so that bands keep their places as the load shifts.
	slices.SortFunc(shown, func(a, b *sketch) int { return cmp.Compare(a.keyspace.Name, b.keyspace.Name) })
	rows := map[kv.KeyspaceID][]heatRow{}
	for _, s := range shown {
		b := s.layOut(min(maxRows/len(shown), maxBandRows), t.columns())
		m.Bands, rows[s.keyspace.ID] = append(m.Bands, b), b.Rows
	}
	eachSampledKey(seen.history, func(beat *kv.Beat, key kv.Key, rate float64) {
		id := kv.KeyspaceOf(string(key))
		if rows := rows[id]; rows != nil {
			rates := rows[rowAt(sketches[id].place[key], len(rows))].Rates
			for column, part := range t.covered(beat) {
				rates[column] += part * rate
			}
		}
	})
	for _, b := range m.Bands {
		for _, row := range b.Rows {
			for i, rate := range row.Rates {
				row.Rates[i] = math.Ceil(rate)
			}
		}
	}
	return m
}

func eachSampledKey(h history, visit func(beat *kv.Beat, key kv.Key, rate float64)) {
	for beat := range h.all() {
		for _, sampled := range beat.Samples {
			for _, key := range sampled.Keys {
				visit(beat, key, sampled.Load.Total()/float64(len(sampled.Keys)))
			}
		}
	}
}

func sketchKeyspaces(seen *look, t timeline) map[kv.KeyspaceID]*sketch {
	sketches := map[kv.KeyspaceID]*sketch{}
	if seen.catalog == nil {
		return sketches
	}
	for i, keyspace := range seen.catalog.Keyspaces {
		start := kv.Key(keyspace.ID.Key(""))
		sketches[keyspace.ID] = &sketch{keyspace: &seen.catalog.Keyspaces[i], place: map[kv.Key]float64{start: 0}, splits: map[kv.RangeID]kv.Event{}}
	}
	eachSampledKey(seen.history, func(_ *kv.Beat, key kv.Key, rate float64) {
		if s := sketches[kv.KeyspaceOf(string(key))]; s != nil {
			s.requests, s.place[key] = s.requests+rate, 0
		}
	})
	births := map[kv.RangeID]kv.Event{}
	for _, event := range seen.events {
		if event.Child != 0 && event.Time.UnixNano() >= int64(t.start) {
			births[event.Child] = event
		}
	}
	for i := range seen.survey.Ranges {
		r := &seen.survey.Ranges[i]
		if s := sketches[kv.KeyspaceOf(r.Span.Start)]; s != nil {
			s.ranges, s.place[kv.Key(r.Span.Start)] = append(s.ranges, r), 0
			if event, born := births[r.ID]; born {
				s.splits[r.ID] = event
			}
		}
	}
	return sketches
}

// spread places the keys. It returns them in order, and how many keys the band stands for.
func (s *sketch) spread() (keys []kv.Key, total float64) {
	held := map[kv.Key]int64{}
	for _, r := range s.ranges {
		held[kv.Key(r.Span.Start)] = r.Keys
	}
	keys = slices.Sorted(maps.Keys(s.place))
	for rest := keys; len(rest) > 0; {
		known := len(rest)
		if next := slices.IndexFunc(rest[1:], func(key kv.Key) bool { _, starts := held[key]; return starts }); next >= 0 {
			known = 1 + next
		}
		height := float64(max(held[rest[0]], int64(known)))
		for i, key := range rest[:known] {
			s.place[key] = total + height*float64(i)/float64(known)
		}
		rest, total = rest[known:], total+height
	}
	for key := range s.place {
		s.place[key] /= total
	}
	return keys, total
}

// rowAt allows for rounding, which would put a key at the very top of a row in the one above.
func rowAt(place float64, rows int) int { return min(int(place*float64(rows)+1e-9), rows-1) }

// layOut returns a band with no heat yet.
func (s *sketch) layOut(mostRows, columns int) band {
	keys, total := s.spread()
	b := band{Keyspace: s.keyspace.Name, Rows: make([]heatRow, min(int(total), mostRows)), Ranges: len(s.ranges), Boundaries: []boundary{}, Splits: []split{}}
	for i := range b.Rows {
		b.Rows[i].Rates = make([]float64, columns)
	}
	for _, key := range keys {
		if row := &b.Rows[rowAt(s.place[key], len(b.Rows))]; row.Key == nil && row.KeyBase64 == nil {
			if row.Key, row.KeyBase64 = admin.TextOrBytes(kv.UserKey(string(key))); s.keyspace.ID.Class().Partitioned() {
				row.Partition = new(kv.PartitionOf(string(key)))
			}
		}
	}
	for i, r := range s.ranges {
		line := boundary{At: s.place[kv.Key(r.Span.Start)]}
		if event, born := s.splits[r.ID]; born {
			line.Since = event.Time.UnixMilli()
			b.Splits = append(b.Splits, split{boundary: line, What: event.What, Reason: event.Reason})
		}
		if i > 0 && len(s.ranges) <= maxBoundaries {
			b.Boundaries = append(b.Boundaries, line)
		}
	}
	return b
}
