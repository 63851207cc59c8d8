package cli

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

func TestPrintable(t *testing.T) {
	for data, want := range map[string]string{
		"":             "",
		`a b\é "日本"`:   `a b\é "日本"`,
		`"quoted"`:     `"\"quoted\""`,
		"a\tb\n":       `"a\tb\n"`,
		"\x1b[2J":      `"\x1b[2J"`,
		"\u009b\u202e": `"\u009b\u202e"`,
		"é\xff":        `"é\xff"`,
	} {
		if got := printable(data); got != want {
			t.Errorf("printable(%q) = %s, want %s", data, got, want)
		}
	}
}

func TestProgressOverwritesAndErasesItself(t *testing.T) {
	var screen strings.Builder
	lines := []string{"a long line", "short"}
	ticks, done := make(chan time.Time), make(chan struct{})
	go func() {
		ticks <- time.Time{}
		ticks <- time.Time{}
		close(done)
	}()
	drawProgress(&screen, func() (line string) {
		line, lines = lines[0], lines[1:]
		return line
	}, ticks, done)
	if want := "\ra long line\rshort      \r           \r"; screen.String() != want {
		t.Errorf("drew %q, want %q", screen.String(), want)
	}
}

func TestAFaultIsPrintedAndFailsTheCheck(t *testing.T) {
	findings := []admin.Finding{{Invariant: "sound"}, {Invariant: "broken", Faults: []string{"here", "there"}}}
	for asJSON, want := range map[bool]string{
		false: "ok     sound\nFAULT  broken\n       - here\n       - there\n",
		true: `{"invariant":"sound","ok":true,"faults":[]}` + "\n" +
			`{"invariant":"broken","ok":false,"faults":["here","there"]}` + "\n",
	} {
		var got strings.Builder
		in := invocation{json: asJSON, out: bufio.NewWriter(&got)}
		wantFailure(t, in.printFindings(findings), exitNo, "check found 2 faults")
		if err := in.out.Flush(); err != nil || got.String() != want {
			t.Errorf("printed %q, %v; want %q", got.String(), err, want)
		}
	}
}

func TestStatusNamesWhatIsWrong(t *testing.T) {
	survey := admin.Survey{
		Catalog: kv.Catalog{Settings: kv.DefaultSettings()},
		Nodes: []admin.Node{
			{State: kv.Live}, {State: kv.Live}, {ID: 3, Addr: "c:1", State: kv.Suspect},
		},
		Ranges: []admin.Range{{Reports: map[kv.NodeID]kv.ReplicaStatus{1: {}, 2: {}}}},
	}
	survey.Ranges[0].ID = kv.SystemRange
	for leader, wants := range map[kv.NodeID][]string{
		1: {"degraded", "2 of 3 live", "node 3 at c:1 is suspect", "0 without a leader, 1 short of replicas"},
		0: {"unavailable", "1 without a leader"},
	} {
		survey.Ranges[0].Leader = leader
		got := statusText(survey.Status())
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("the status lacks %q:\n%s", want, got)
			}
		}
	}
}
