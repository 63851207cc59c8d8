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

// band is one keyspace. Its keys are spaced evenly: those that were sampled, and those at which ranges start.
type band struct {
	Keyspace string    `json:"keyspace"`
	Rows     []heatRow `json:"rows"`
	Ranges   int       `json:"ranges"`
	// Boundaries is empty if there are too many to draw.
	Boundaries []boundary `json:"boundaries"`
	Splits     []split    `json:"splits"`
}

// heatRow is the keys from its own up to the next row's.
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
	// rank has the place of each stored key, once they are all known.
	rank   map[kv.Key]int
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
			rank := sketches[id].rank
			for column, part := range t.covered(beat) {
				rows[rank[key]*len(rows)/len(rank)].Rates[column] += part * rate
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
		sketches[keyspace.ID] = &sketch{keyspace: &seen.catalog.Keyspaces[i], rank: map[kv.Key]int{start: 0}, splits: map[kv.RangeID]kv.Event{}}
	}
	eachSampledKey(seen.history, func(_ *kv.Beat, key kv.Key, rate float64) {
		if s := sketches[kv.KeyspaceOf(string(key))]; s != nil {
			s.requests, s.rank[key] = s.requests+rate, 0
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
			s.ranges, s.rank[kv.Key(r.Span.Start)] = append(s.ranges, r), 0
			if event, born := births[r.ID]; born {
				s.splits[r.ID] = event
			}
		}
	}
	return sketches
}

// layOut ranks the keys, and returns a band with no heat yet.
func (s *sketch) layOut(mostRows, columns int) band {
	b := band{Keyspace: s.keyspace.Name, Ranges: len(s.ranges), Boundaries: []boundary{}, Splits: []split{}}
	keys, rows := slices.Sorted(maps.Keys(s.rank)), min(len(s.rank), mostRows)
	for i, key := range keys {
		if s.rank[key] = i; i*rows/len(keys) < len(b.Rows) {
			continue
		}
		row := heatRow{Rates: make([]float64, columns)}
		if row.Key, row.KeyBase64 = admin.TextOrBytes(kv.UserKey(string(key))); s.keyspace.ID.Class().Partitioned() {
			row.Partition = new(kv.PartitionOf(string(key)))
		}
		b.Rows = append(b.Rows, row)
	}
	for i, r := range s.ranges {
		line := boundary{At: float64(s.rank[kv.Key(r.Span.Start)]) / float64(len(keys))}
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
