package console

import (
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

const (
	// hotWithin is the time that hot keys are judged over.
	hotWithin = 6 * time.Second
	hotKeys   = 8
	// latencyColumns is how many each latency is over, since only some requests are timed.
	latencyColumns = 5
)

// activityView is the cluster's load over time. Times are in Unix milliseconds, and each series has a value for each column.
type activityView struct {
	Start        int64       `json:"start"`
	End          int64       `json:"end"`
	Reads        []float64   `json:"reads"`
	Writes       []float64   `json:"writes"`
	ReadLatency  latencyView `json:"read_latency"`
	WriteLatency latencyView `json:"write_latency"`
	heatMap
}

// latencyView is in milliseconds. Zero means that no request was timed.
type latencyView struct {
	Median []float64 `json:"median"`
	P99    []float64 `json:"p99"`
}

func viewActivity(seen *look) activityView {
	t := timelineOf(seen.history)
	v := activityView{
		Start: millis(t.start), End: millis(t.end), Reads: make([]float64, t.columns()), Writes: make([]float64, t.columns()),
		heatMap: drawHeat(seen, t),
	}
	reads, writes := make([]kv.Histogram, t.columns()), make([]kv.Histogram, t.columns())
	for beat := range seen.history.all() {
		for column, part := range t.covered(beat) {
			v.Reads[column] += part * beat.Load.Reads
			v.Writes[column] += part * beat.Load.Writes
		}
		if beat.End > t.start && beat.End <= t.end {
			column := (beat.End - t.start - 1) / columnWidth
			reads[column], writes[column] = reads[column].Plus(beat.Latencies.Reads), writes[column].Plus(beat.Latencies.Writes)
		}
	}
	v.ReadLatency, v.WriteLatency = viewLatency(reads), viewLatency(writes)
	return v
}

func viewLatency(columns []kv.Histogram) (v latencyView) {
	for i := range columns {
		var h kv.Histogram
		for _, column := range columns[max(i+1-latencyColumns, 0) : i+1] {
			h = h.Plus(column)
		}
		v.Median = append(v.Median, float64(h.Quantile(0.5))/float64(time.Millisecond))
		v.P99 = append(v.P99, float64(h.Quantile(0.99))/float64(time.Millisecond))
	}
	return v
}

// hottest is what 'rangekv hot' lists, but from the beats, whose size does not grow with the ranges.
func hottest(seen *look) []admin.Heat {
	end := seen.history.now - beatsDue
	var samples []kv.Sampled
	for beat := range seen.history.all() {
		if beat.End > end || beat.End+kv.Revision(hotWithin) <= end {
			continue
		}
		for _, sampled := range beat.Samples {
			sampled.Load = sampled.Load.Times(float64(beat.Lasted) / float64(hotWithin))
			samples = append(samples, sampled)
		}
	}
	heats := admin.SumHeat(seen.catalog, samples, "")
	return heats[:min(len(heats), hotKeys)]
}
