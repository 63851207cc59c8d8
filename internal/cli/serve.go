package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/kv"
)

// server is a node, or a whole development cluster.
type server interface {
	Failed() <-chan error
	Stop() error
}

// serve returns once s has stopped, because it failed, was decommissioned or ctx ended.
func serve(ctx context.Context, s server, logger *slog.Logger) error {
	select {
	case <-ctx.Done():
		logger.Info("stopping; a second signal exits at once")
		return s.Stop()
	case err := <-s.Failed():
		if errors.Is(err, node.ErrDecommissioned) {
			logger.Info("stopping", "reason", err)
			return s.Stop()
		}
		return errors.Join(err, s.Stop())
	}
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

// memoryFlag is a flag that holds a process's memory budget, or zero if it was not given.
type memoryFlag int64

func (m *memoryFlag) Type() string { return "size" }

func (m *memoryFlag) String() string {
	if *m == 0 {
		return ""
	}
	return formatSize(int64(*m))
}

func (m *memoryFlag) Set(text string) error {
	bytes, err := kv.ParseBytes(text)
	if err != nil || bytes < node.MinMemory {
		return fmt.Errorf("give a size of at least %s, as in 2GiB", formatSize(node.MinMemory))
	}
	*m = memoryFlag(bytes)
	return nil
}

func (m *memoryFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(m, "memory", "the memory to use, as in 2GiB (default: a share of the machine's or container's)")
}

func (m *memoryFlag) budget() int64 {
	if *m == 0 {
		return node.DefaultMemory()
	}
	return int64(*m)
}
