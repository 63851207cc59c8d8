//go:build acceptance

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/integration/cluster"
)

func TestAcceptanceBackupAndRestoreGrowInStepWithTheData(t *testing.T) {
	steps := []string{"a full backup", "an incremental backup", "verifying both", "a restore"}
	var costs [2][]commandCost
	for i, keys := range []int{scaled(100_000), scaled(1_000_000)} {
		data, dir := workload("puts"), filepath.Join(t.TempDir(), "backups")
		data.Keys = keys
		source := startCluster(t)
		must(t, source.importData(data))
		source.awaitStill()
		costs[i] = append(costs[i], source.cost("backup", dir))
		data.Keys = keys / 100 // which are other keys
		must(t, source.importData(data))
		costs[i] = append(costs[i], source.cost("backup", dir), source.cost("backup", "verify", dir))
		t.Log(source.run("backup", "verify", dir))
		source.Stop()

		target := startCluster(t)
		costs[i] = append(costs[i], target.cost("restore", dir))
		if got, want := target.run("scan", "--count"), fmt.Sprintln(keys+data.Keys); got != want {
			t.Errorf("%q keys were restored, want %q", got, want)
		}
		target.Stop()
	}
	for i, step := range steps {
		small, large := costs[0][i], costs[1][i]
		t.Logf("%s: %.2f s and %.0f MiB, and with ten times the keys %.2f s and %.0f MiB", step, small.seconds, small.peakMiB, large.seconds, large.peakMiB)
		atMost(t, "the second time over the first", large.seconds/small.seconds, 15)
		atMost(t, "the MiB that it added", large.peakMiB-small.peakMiB, 24)
	}
}

// commandCost is what one run of a command took.
type commandCost struct{ seconds, peakMiB float64 }

// cost runs a command that must succeed. It asks /proc for the peak, since that of wait4 starts from the parent's.
func (f *fixture) cost(args ...string) (cost commandCost) {
	f.t.Helper()
	f.t.Setenv("RANGEKV_ADDR", f.Nodes[0].Addr)
	program, started := binary(f.t), time.Now()
	process, err := cluster.StartProcess(filepath.Join(f.t.TempDir(), "log"), program, args...)
	must(f.t, err)
	f.t.Cleanup(process.Kill)
	f.await("the command to end", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID())) // it may have just ended
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes float64
		if _, err := fmt.Sscan(peak, &kibibytes); err == nil {
			cost.peakMiB = kibibytes / 1024
		}
		return !process.Running()
	})
	cost.seconds = time.Since(started).Seconds()
	must(f.t, process.Wait(f.ctx))
	if cost.peakMiB == 0 {
		f.t.Fatalf("the memory of %q was never seen", args)
	}
	return cost
}
