//go:build acceptance

package integration

import (
	"testing"
	"time"
)

func TestAcceptanceDeletingKeysMakesRoomOnAFullDisk(t *testing.T) {
	f, keys, value := fillDisk(t)
	full, started := f.metric("rangekv_disk_bytes", f.Nodes...), time.Now()
	f.configure("history=1s")
	for _, key := range keys {
		f.untilError(nil, func() error { return f.client.Delete(f.ctx, key) })
	}
	// One put could slip in between two compactions. Half of the data needs the room back.
	for _, key := range keys[:len(keys)/2] {
		f.untilError(nil, func() error {
			_, err := f.client.Put(f.ctx, "new"+key, value)
			return err
		})
	}
	t.Logf("puts were refused with %d MiB of data, in %.0f MiB of 128", len(keys)*len(value)/mebibyte, full/mebibyte)
	within(t, "until all was deleted, and half as much written again", time.Since(started), time.Minute)
}
