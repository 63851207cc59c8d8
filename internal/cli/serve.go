package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/node"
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
