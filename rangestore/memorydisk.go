package rangestore

import (
	"github.com/cockroachdb/pebble/v2/vfs"
)

// MemoryDisk is a filesystem in memory that can lose power.
type MemoryDisk struct {
	// Committed, if set, is called after each commit, checkpoint and ingest, to cut the power in the middle of a job.
	Committed func()
	files     *vfs.MemFS
}

func (d *MemoryDisk) committed() {
	if d != nil && d.Committed != nil {
		d.Committed()
	}
}

// NewMemoryDisk returns an empty disk.
func NewMemoryDisk() *MemoryDisk { return &MemoryDisk{files: vfs.NewCrashableMem()} }

// AfterPowerLoss returns a copy of the disk with only what has been synced.
func (d *MemoryDisk) AfterPowerLoss() *MemoryDisk {
	return &MemoryDisk{files: d.files.CrashClone(vfs.CrashCloneCfg{})}
}
