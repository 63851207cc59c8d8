//go:build acceptance

package integration

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// writePeople makes a CSV file whose keys come in no order, and whose last row repeats the first one's key.
func writePeople(t *testing.T, keys int) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "people.csv")
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	w, order := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2)).Perm(keys)
	fmt.Fprint(w, "id,name,email,joined,note\r\n")
	for _, n := range append(order, order[0]) {
		fmt.Fprintf(w, "user/%07d,\"Person, %[1]d\",person%[1]d@example.org,2027-01-%02d,\"a note\nof two lines\"\r\n", n, 1+n%28)
	}
	must(t, w.Flush())
	must(t, file.Sync())
	return path
}

func TestAcceptanceImportOfCSVGrowsInStepWithTheData(t *testing.T) {
	var costs [2]commandCost
	for i, keys := range []int{scaled(100_000), scaled(1_000_000)} {
		path, f := writePeople(t, keys), startCluster(t)
		costs[i] = f.cost("import", path, "--key", "id")
		t.Logf("%d rows: %.2f s and %.0f MiB, into %d ranges", keys, costs[i].seconds, costs[i].peakMiB, f.userRanges())
		if got, want := f.run("scan", "--count"), fmt.Sprintln(keys); got != want {
			t.Errorf("%q keys were imported, want %q", got, want)
		}
		f.Stop()
	}
	atMost(t, "the second time over the first", costs[1].seconds/costs[0].seconds, 15)
	atMost(t, "the MiB that it added", costs[1].peakMiB-costs[0].peakMiB, 24)
}
