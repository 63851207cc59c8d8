package integration

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/integration/cluster"
)

const (
	monitoringPage = "../docs/monitoring.md"
	alertRules     = "../deploy/prometheus/alerts.yml"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// captures returns what the pattern's group matches in text, sorted and without repeats.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// namesUnder returns the names in the first column of the tables under a heading of the page.
func namesUnder(t *testing.T, heading string) []string {
	_, section, _ := strings.Cut(readText(t, monitoringPage), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	return captures("`(\\w+)[^`]*`", strings.Join(captures(`^\|([^|]*)\|`, section), "\n"))
}

func alertNames(t *testing.T) []string { return captures(`- alert: (\w+)`, readText(t, alertRules)) }

func wantSameNames(t *testing.T, what string, got, want []string) {
	t.Helper()
	if len(want) == 0 {
		t.Fatalf("%s: there is nothing to compare with", what)
	}
	for _, name := range slices.Concat(got, want) {
		if !slices.Contains(got, name) {
			t.Errorf("%s lacks %s", what, name)
		} else if !slices.Contains(want, name) {
			t.Errorf("%s has %s, which does not exist", what, name)
		}
	}
}

func TestEveryAlertIsDocumentedAndHasCases(t *testing.T) {
	cases := readText(t, "../deploy/prometheus/alerts_test.yml")
	wantSameNames(t, "the table of alerts", namesUnder(t, "Alerts"), alertNames(t))
	wantSameNames(t, "the list of quiet cases", captures(`- \{alertname: (\w+)`, cases), alertNames(t))
	wantSameNames(t, "the list of firing cases", captures(`- alertname: (\w+)\n.*\n *exp_alerts:$`, cases), alertNames(t))
}

func TestEveryMetricIsDocumented(t *testing.T) {
	t.Parallel()
	// A lone node leads the system range, and so with certificates has them all.
	f := startConfigured(t, cluster.Config{Nodes: 1, Secure: true}, patience)
	f.found("--replicas", "1")
	var page []byte
	f.await("the rebalancer's metrics", func() bool {
		var err error
		page, err = f.Nodes[0].Fetch(f.ctx, "/metrics")
		must(t, err)
		return strings.Contains(string(page), "rangekv_unmet_constraints")
	})
	wantSameNames(t, "the table of metrics", namesUnder(t, "Metrics"), captures(`^# TYPE rangekv_(\w+)`, string(page)))
}
