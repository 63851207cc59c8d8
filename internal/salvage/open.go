package salvage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rangekv/rangekv/rangestore"
)

// cacheBytes is for each directory.
const cacheBytes = 64 << 20

// Use examines the directories of stopped nodes, and keeps them locked while use runs.
// It changes nothing in them. What it has to write goes to the system's temporary directory.
func Use(ctx context.Context, paths []string, use func(*Remains) error) error {
	scratch, err := os.MkdirTemp("", "rangekv-recover-")
	if err != nil {
		return err
	}
	// A store that fails leaves its caller stuck.
	ended := make(chan error)
	go func() { ended <- useCopies(ctx, paths, scratch, ended, use) }()
	return errors.Join(<-ended, os.RemoveAll(scratch))
}

func useCopies(ctx context.Context, paths []string, scratch string, failed chan<- error, use func(*Remains) error) (err error) {
	var dirs []Directory
	for i, path := range paths {
		store, openErr := rangestore.OpenCopy(path, filepath.Join(scratch, strconv.Itoa(i)), rangestore.Options{
			CacheBytes: cacheBytes, Logger: slog.New(slog.DiscardHandler),
			Fatal: func(err error) {
				// The store's own advice is for a running node, and the engine adds a stack trace.
				cause, _, _ := strings.Cut(errors.Unwrap(err).Error(), "\n")
				failed <- fmt.Errorf("%s is damaged, or %s is full: %s. Leave out a directory that is damaged", path, filepath.Dir(scratch), cause)
				select {}
			},
		})
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, store.Close()) }()
		dirs = append(dirs, Directory{Path: path, Store: store})
	}
	remains, err := Examine(ctx, dirs)
	if err != nil {
		return err
	}
	defer remains.Close()
	return use(remains)
}
