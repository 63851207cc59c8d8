//go:build acceptance

package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestAcceptanceDeletedKeysGiveBackRangesAndSpace(t *testing.T) {
	const valueBytes, limit = 4 << 10, time.Minute
	data := scaled(400 * mebibyte)
	f := startCluster(t, "history=1s", "range.cool_after=3s", fmt.Sprint("range.max_bytes=", data/16))
	l := f.fill(data/valueBytes/10, valueBytes)
	// Nine doomed keys follow each that stays, so that no table can simply be dropped.
	eachDoomed := func(do func(key string) error) {
		var group errgroup.Group
		group.SetLimit(256)
		for i := range 9 * len(l.keys) {
			group.Go(func() error { return do(numbered(l.keys[i/9], i%9)) })
		}
		must(t, group.Wait())
	}
	eachDoomed(func(key string) error {
		value := make([]byte, valueBytes)
		for i := range value {
			value[i] = byte(rand.Uint32())
		}
		_, err := f.client.Put(f.ctx, key, value)
		return err
	})
	f.awaitStill()
	rangesBefore, diskBefore := f.userRanges(), f.diskUsage()

	// Any more would keep the ranges too warm to merge.
	l.during(lightRate/2, func() {
		eachDoomed(func(key string) error { return f.client.Delete(f.ctx, key) })
		deleted := time.Now()
		for time.Since(deleted) < limit && (f.userRanges() > rangesBefore/3 || f.diskUsage().data() > diskBefore.data()/3) {
			time.Sleep(time.Second)
		}
		within(t, "until two thirds of the ranges and of the data's space were gone", time.Since(deleted), limit)
		f.awaitStill()
	})
	t.Logf("%d MiB of data became %d MiB; ranges went from %d to %d, and the three directories from %v to %v",
		data/mebibyte, data/10/mebibyte, rangesBefore, f.userRanges(), diskBefore, f.diskUsage())
	if got, want := f.run("scan", "--count"), fmt.Sprintln(len(l.keys)); got != want {
		t.Errorf("%q keys are left, want %q", got, want)
	}
	l.audit()
}

// diskUsage counts allocated blocks, as du does.
type diskUsage struct {
	total int64
	// logs are the write-ahead files, a fixed number that are reused whatever the store holds.
	logs int64
}

func (d diskUsage) data() int64 { return d.total - d.logs }

func (d diskUsage) String() string {
	return fmt.Sprintf("%d MiB (%d MiB without the write-ahead files)", d.total/mebibyte, d.data()/mebibyte)
}

func (f *fixture) diskUsage() (usage diskUsage) {
	f.t.Helper()
	for _, node := range f.Nodes {
		must(f.t, filepath.Walk(node.Dir, func(_ string, info fs.FileInfo, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil // compactions remove files meanwhile
			} else if err != nil {
				return err
			}
			bytes := 512 * info.Sys().(*syscall.Stat_t).Blocks
			usage.total += bytes
			if filepath.Ext(info.Name()) == ".log" {
				usage.logs += bytes
			}
			return nil
		}))
	}
	return usage
}
