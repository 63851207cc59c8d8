package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/node"
)

func devCommand() *cobra.Command {
	var config devcluster.Config
	var memory sizeFlag
	var load bool
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster in one process",
		Long: "Run a whole cluster in one process, on loopback. It keeps its data in --dir between runs.\n" +
			"Node i, from 0, serves clients and gRPC on port + i, and HTTP on port + 100 + i.",
		Args: argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.Memory, config.Logger = memory.orDefaultMemory(), newLogger(cmd)
			cluster, err := devcluster.Start(cmd.Context(), config)
			if err != nil {
				if cmd.Context().Err() != nil {
					return nil // it was asked to stop, and has
				}
				return err
			}
			node.TuneRuntime(max(config.Memory, int64(config.Nodes)*node.MinMemory))
			fmt.Fprint(cmd.OutOrStdout(), devWelcome(shellName(os.Args[0]), config.Dir, cluster.Addrs(), cluster.HTTPAddrs()))
			if load {
				defer startLoad(cmd.Context(), cluster, config.Logger)()
			}
			return serve(cmd.Context(), cluster, config.Logger)
		},
	}
	cmd.Flags().IntVar(&config.Nodes, "nodes", 3, "run `N` nodes")
	cmd.Flags().StringVar(&config.Dir, "dir", "rangekv-data", "the `directory` that holds every node's data")
	cmd.Flags().IntVar(&config.Port, "port", 7400, "the first node's `port`")
	cmd.Flags().BoolVar(&load, "load", false, "send shifting requests to the keyspace "+devcluster.LoadKeyspace+", to watch in the console")
	memory.addAsMemory(cmd)
	return cmd
}

// startLoad runs the load until ctx ends, or stop is called.
func startLoad(ctx context.Context, cluster *devcluster.Cluster, logger *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := cluster.Load(ctx); ctx.Err() == nil {
			logger.Warn("the load has stopped", "cause", err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func devWelcome(program, dir string, addrs, httpAddrs []string) string {
	addrFlag := ""
	if addrs[0] != defaultAddr || os.Getenv(variableOf("addr")) != "" {
		addrFlag = " --addr " + addrs[0]
	}
	return fmt.Sprintf(`rangekv is serving: %s, with data in %s

  clients and gRPC  %s
  HTTP              %s
  console           http://%[7]s/

Try, in another terminal:

  %[5]s put greeting hello%[6]s
  curl http://%[7]s/v1/scan/default
  %[5]s bench%[6]s

Ctrl-C stops it.
`, admin.Count(len(addrs), "node"), dir, strings.Join(addrs, ","), strings.Join(httpAddrs, ","), program, addrFlag, httpAddrs[0])
}

var (
	// builtByGoRun matches the go command's scratch directory, and its cache.
	builtByGoRun = regexp.MustCompile(`/go-build\d+/b\d+/exe/|/[0-9a-f]{64}-d/`)
	shellWord    = regexp.MustCompile(`^[\w./\\:-]+$`)
)

// shellName returns what to type, in the same directory, to run the program
// that was started as path.
func shellName(path string) string {
	switch {
	case builtByGoRun.MatchString(filepath.ToSlash(path)):
		return "go run ./cmd/rangekv"
	case shellWord.MatchString(path):
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
