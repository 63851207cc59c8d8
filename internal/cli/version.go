package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print this binary's version", Args: argCount(0, 0)}
	return localCommand(cmd, func(_ context.Context, in *invocation, _ []string) error {
		version := "(unknown)"
		if build, ok := debug.ReadBuildInfo(); ok {
			version = build.Main.Version
		}
		return in.printResult(
			map[string]any{"version": version, "protocol": kv.Spoken.Newest, "oldest_protocol": kv.Spoken.Oldest, "go": runtime.Version()},
			fmt.Sprintf("rangekv %s, protocol %v, %s", version, kv.Spoken, runtime.Version()))
	})
}
