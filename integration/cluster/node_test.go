package cluster

import (
	"errors"
	"testing"
)

func TestSumMetric(t *testing.T) {
	const page = `# HELP requests Requests served.
requests{code="ok",op="get"} 1e+03
requests{code="not found",op="get"} 20
requests{code="ok",op="put"} 3
requests_bytes 50
`
	for _, test := range []struct {
		name   string
		labels []string
		want   float64
		err    error
	}{
		{name: "requests", want: 1023},
		{name: "requests", labels: []string{`op="get"`}, want: 1020},
		{name: "requests", labels: []string{`op="get"`, `code="ok"`}, want: 1000},
		{name: "requests_bytes", want: 50},
		{name: "requests", labels: []string{`p="get"`}, err: ErrNoMetric},
		{name: "request", err: ErrNoMetric},
	} {
		if got, err := sumMetric(page, test.name, test.labels); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%+v: got %v, %v", test, got, err)
		}
	}
}
