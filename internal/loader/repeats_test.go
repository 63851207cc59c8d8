package loader

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestRepeatsAreCountedHoweverFarApart(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, perRun := range []int{7, 100, 999, 1000, runSightings} {
		random, repeats := rand.New(rand.NewPCG(5, 6)), NewRepeats()
		repeats.perRun = perRun
		var want Repeated
		seen := map[string]int{}
		for line := 1; line <= 1000; line++ {
			key := strconv.Itoa(random.IntN(5000))
			if seen[key] != 0 {
				if want.Rows++; want.Line == 0 {
					want.Line, want.Earlier = line, seen[key]
				}
			}
			seen[key] = line
			if repeats.add(key, line); len(repeats.recent) > perRun {
				t.Fatalf("%d keys are in memory, with runs of %d", len(repeats.recent), perRun)
			}
		}
		got, err := repeats.Count()
		if left, _ := os.ReadDir(dir); got != want || err != nil || len(left) > 0 {
			t.Errorf("with runs of %d: got %+v, %v and the files %v; want %+v", perRun, got, err, left, want)
		}
		repeats.Close()
	}
}

func TestRepeatsGiveNoCountWithoutTheirFile(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	repeats := NewRepeats()
	defer repeats.Close()
	repeats.perRun = 2
	for line := 1; line <= 5; line++ {
		repeats.add("key", line)
	}
	if got, err := repeats.Count(); !os.IsNotExist(err) {
		t.Errorf("got %+v, %v", got, err)
	}
}
