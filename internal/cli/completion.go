package cli

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/rangekv/rangekv/kv"
)

// completeWithin is how long a press of Tab may wait for the cluster.
const completeWithin = time.Second

// addCompletions has the shell offer the values of flags and arguments, besides their names.
func addCompletions(root *cobra.Command) {
	var levels, settings []string
	for _, level := range kv.Levels {
		levels = append(levels, string(level))
	}
	for _, setting := range kv.DefaultSettings().List() {
		settings = append(settings, cobra.CompletionWithDesc(setting.Name, setting.Help))
	}
	keyspaces, indexes := completeNames("keyspace"), completeNames("index", "keyspace")
	flagValues := map[string]cobra.CompletionFunc{
		"keyspace": keyspaces,
		"role":     completeFrom(string(kv.Read), string(kv.Write), string(kv.Administer)),
		"scheme":   completeFrom(kv.RangeScheme, kv.HashScheme, kv.RingScheme),
		"survive":  completeFrom(levels...),
	}
	firstArguments := map[string]cobra.CompletionFunc{
		"rangekv config":        completeFrom(settings...),
		"rangekv keyspace set":  keyspaces,
		"rangekv keyspace drop": keyspaces,
		"rangekv index query":   indexes,
		"rangekv index drop":    indexes,
	}
	eachCommand(root, func(cmd *cobra.Command) {
		for name, complete := range flagValues {
			if cmd.Flags().Lookup(name) != nil {
				cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
			}
		}
		if complete := firstArguments[cmd.CommandPath()]; complete != nil {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
				if len(args) > 0 {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				return complete(cmd, args, typed)
			}
		} else if !strings.Contains(cmd.Use, "FILE") && !strings.Contains(cmd.Use, "DIR") {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	})
}

func completeFrom(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

// completeNames offers what 'rangekv KIND list' prints, given the connection
// flags typed so far and the named ones. If that fails, it offers nothing.
func completeNames(kind string, flags ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		args := []string{kind, "list", "--json"}
		for _, name := range slices.Concat(flags, connectionFlags) {
			if cmd.Flags().Changed(name) {
				args = append(args, "--"+name+"="+cmd.Flag(name).Value.String())
			}
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completeWithin)
		defer cancel()
		var list bytes.Buffer
		run(ctx, args, cmd.InOrStdin(), &list, io.Discard)
		for line := range bytes.Lines(list.Bytes()) {
			names = append(names, gjson.GetBytes(line, "name").String())
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
