package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

// describeMachine names the hardware, and the file system that holds dir.
func describeMachine(dir string) (string, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return "", fmt.Errorf("the comparison needs Linux: %w", err)
	}
	cpus, err := fs.CPUInfo()
	if err != nil {
		return "", err
	}
	memory, err := fs.Meminfo()
	if err != nil {
		return "", err
	}
	fileSystem, err := fileSystemOf(dir)
	if err != nil {
		return "", err
	}
	if fileSystem == "tmpfs" {
		logf("warning: %s is in memory, where syncing costs nothing: give a --dir on a disk", dir)
	}
	return fmt.Sprintf("%d cores of %s, %s of memory, %s, %s %s/%s", runtime.NumCPU(), cpus[0].ModelName,
		humanize.IBytes(*memory.MemTotalBytes), fileSystem, runtime.Version(), runtime.GOOS, runtime.GOARCH), nil
}

func fileSystemOf(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	mounts, err := procfs.GetMounts()
	deepest := &procfs.MountInfo{}
	for _, mount := range mounts {
		if strings.HasPrefix(dir, strings.TrimSuffix(mount.MountPoint, "/")+"/") && len(mount.MountPoint) >= len(deepest.MountPoint) {
			deepest = mount
		}
	}
	return deepest.FSType, err
}
