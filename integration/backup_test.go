package integration

import (
	"maps"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"
)

func TestBackupsTakenDuringTransfersRestoreOnAClusterOfAnotherSize(t *testing.T) {
	t.Parallel()
	const backups = 5
	source, dir := startCluster(t), filepath.Join(t.TempDir(), "backups")
	for account := 1; account < accounts; account++ {
		source.split(numbered(accountPrefix, account))
	}
	finish := source.startBank(source.client)
	var last map[string]string
	for range backups {
		source.await("more transfers", func() bool {
			now, _, err := source.balances(source.client)
			must(t, err)
			return len(now) == accounts && !maps.Equal(now, last)
		})
		source.run("backup", dir)
		last, _, _ = source.balances(source.client)
	}
	finish()
	revisions := source.backupRevisions(dir)

	target := startNodes(t, 1)
	target.found("--replicas", "1")
	for i, revision := range revisions {
		args := []string{"restore", dir, "--backup", strconv.Itoa(i + 1)}
		if i > 0 {
			target.wantFailure(2, "has keys", args...)
			args = append(args, "--yes")
		}
		target.run(args...)
		_, _, err := target.balances(target.client) // which checks the total
		must(t, err)
		if got, want := target.run("scan"), source.run("scan", "--at", revision); got != want || got == "" {
			t.Fatalf("backup %d restored\n%s\nand the accounts were\n%s", i+1, got, want)
		}
	}
	if len(revisions) != backups {
		t.Errorf("there are %d backups, want %d", len(revisions), backups)
	}
}

// backupRevisions verifies the backups in a directory, and returns their revisions.
func (f *fixture) backupRevisions(dir string) (revisions []string) {
	f.t.Helper()
	for _, revision := range gjson.Get(f.run("backup", "verify", dir, "--json"), "..#.revision").Array() {
		revisions = append(revisions, revision.String())
	}
	return revisions
}
