package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Node is one 'rangekv start'. Its addresses and directory last over restarts.
type Node struct {
	// Process is the latest one. Restart replaces it, and so must not run
	// beside any other use of it.
	*Process
	Addr, HTTPAddr string
	Dir            string
	// Certs is its --certs, if the cluster is Secure.
	Certs string
	// Flags are added to the command line at each start.
	Flags []string

	binary string
	join   []string
	admin  Credentials
}

func (n *Node) start(ctx context.Context) error {
	args := []string{"start", "--dir", n.Dir, "--listen", n.Addr, "--http", n.HTTPAddr, "--join", strings.Join(n.join, ",")}
	if n.Certs != "" {
		args = append(args, "--certs", n.Certs)
	}
	process, err := StartProcess(n.Dir+".log", n.binary, slices.Concat(args, n.Flags)...)
	if err != nil {
		return err
	}
	n.Process = process
	return n.awaitOK(ctx, "/healthz")
}

// Restart kills the node if it is running, and starts it again. It returns once
// the process is up, which needs no other node; AwaitReady waits for more.
func (n *Node) Restart(ctx context.Context) error {
	n.Kill()
	return n.start(ctx)
}

// AwaitReady returns once the node can serve and has caught up.
func (n *Node) AwaitReady(ctx context.Context) error { return n.awaitOK(ctx, "/readyz") }

func (n *Node) awaitOK(ctx context.Context, path string) error {
	return n.Await(ctx, func(ctx context.Context) error {
		_, err := n.Fetch(ctx, path)
		return err
	})
}

// Fetch returns the body at a path of the node's HTTP port. Any status but 200
// is an error.
func (n *Node) Fetch(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.HTTPAddr+path, nil)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true} // a restart would break them
	if n.Certs != "" {
		if transport.TLSClientConfig, err = n.admin.authorise(request); err != nil {
			return nil, err
		}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s: %.200s", request.URL, response.Status, body)
	}
	return body, err
}

// ErrNoMetric means that a node exports no such series.
var ErrNoMetric = errors.New("no such metric")

// Metric returns the sum of the series that have a name and all of the labels,
// each written as it is exported: op="get".
func (n *Node) Metric(ctx context.Context, name string, labels ...string) (float64, error) {
	page, err := n.Fetch(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	return sumMetric(string(page), name, labels)
}

func sumMetric(page, name string, labels []string) (sum float64, err error) {
	found := false
	for line := range strings.Lines(page) {
		lacks := func(label string) bool {
			return !strings.Contains(line, "{"+label) && !strings.Contains(line, ","+label)
		}
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") || slices.ContainsFunc(labels, lacks) {
			continue
		}
		_, number, _ := strings.CutLast(strings.TrimSpace(line), " ")
		value, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return 0, fmt.Errorf("reading the metric %q: %w", line, err)
		}
		sum, found = sum+value, true
	}
	if !found {
		return 0, fmt.Errorf("%w: %s{%s}", ErrNoMetric, name, strings.Join(labels, ","))
	}
	return sum, nil
}
