package node

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/rangekv/rangekv/kv"
)

// latencies returns all that the histograms of requests have counted.
func (m *metrics) latencies() (all kv.Latencies) {
	for op, observer := range m.requests {
		var metric dto.Metric
		_ = observer.(prometheus.Metric).Write(&metric) // a histogram's never fails
		sum := &all.Reads
		if op.IsWrite() {
			sum = &all.Writes
		}
		var below uint64
		for i, bucket := range metric.GetHistogram().GetBucket() {
			sum[i] += bucket.GetCumulativeCount() - below
			below = bucket.GetCumulativeCount()
		}
		sum[len(sum)-1] += metric.GetHistogram().GetSampleCount() - below
	}
	return all
}
