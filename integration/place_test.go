package integration

import (
	"testing"
)

func TestPlaceMovesAPrefixListsItAndClearsIt(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	f.put("acme/1", "kept")
	_, err := f.AddNode(f.ctx, "--locality", "cell=b")
	must(t, err)
	f.wantFailure(2, "1 of the nodes match", "place", "acme/", "--on", "cell=b")
	f.wantOutput(`the prefix "acme/" is to be led on cell=b`, "place", "acme/", "--leader-on", "cell=b")
	f.wantOutput(`"leader":4,`, "locate", "acme/1", "--json")
	f.wantOutput(`{"prefix":"acme/","on":"","leader_on":"cell=b","met":true,"ranges":1,`, "place", "--json")
	f.wantValue(f.client, "acme/1", "kept")

	f.wantFailure(2, "is not placed", "place", "acme", "--clear")
	f.wantOutput("no longer placed", "place", "acme/", "--clear")
	if listed := f.run("place", "--json"); listed != "" {
		t.Errorf("still listed: %s", listed)
	}
}
