package integration

import (
	"strings"
	"testing"
)

func TestPlaceMovesAPrefixListsItAndClearsIt(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	f.put("acme/1", "kept")
	_, err := f.AddNode(f.ctx, "--locality", "cell=b")
	must(t, err)
	wantOutput := func(want string, args ...string) {
		t.Helper()
		if got := f.run(args...); !strings.Contains(got, want) {
			t.Fatalf("%q printed %q, want %q", args, got, want)
		}
	}
	f.wantFailure(2, "1 of the nodes match", "place", "acme/", "--on", "cell=b")
	wantOutput(`the prefix "acme/" is to be led on cell=b`, "place", "acme/", "--leader-on", "cell=b")
	wantOutput(`"leader":4,`, "locate", "acme/1", "--json")
	wantOutput(`{"prefix":"acme/","on":"","leader_on":"cell=b","met":true,"ranges":1,`, "place", "--json")
	f.wantValue(f.client, "acme/1", "kept")

	f.wantFailure(2, "is not placed", "place", "acme", "--clear")
	wantOutput("no longer placed", "place", "acme/", "--clear")
	if listed := f.run("place", "--json"); listed != "" {
		t.Errorf("still listed: %s", listed)
	}
}
