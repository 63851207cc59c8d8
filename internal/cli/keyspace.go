package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func keyspaceCommand() *cobra.Command {
	return parentCommand("keyspace", "Create, list, change and drop keyspaces",
		keyspaceCreateCommand(), keyspaceListCommand(), keyspaceSetCommand(), keyspaceDropCommand())
}

func keyspaceCreateCommand() *cobra.Command {
	var spec kv.KeyspaceSpec
	cmd := &cobra.Command{Use: "create NAME", Short: "Create a keyspace, unless it exists", Args: argCount(1, 1)}
	cmd.Flags().StringVar(&spec.Scheme, "scheme", kv.RangeScheme, "how keys are spread over ranges: `range|hash|ring`")
	cmd.Flags().IntVar(&spec.Buckets, "buckets", 0, fmt.Sprintf("the `N` partitions of a hash keyspace (default %d)", kv.DefaultBuckets))
	cmd.Flags().StringVar(&spec.Separator, "separator", "", "hash only the part of each key before this `TEXT`, and keep the rest in order")
	addChangeableFlags(cmd, &spec)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if spec.Name = args[0]; spec.Buckets == 0 && cmd.Flags().Changed("buckets") {
			return kv.Errorf(kv.Invalid, "a keyspace cannot have 0 buckets: give 1 to %d", kv.MaxPartitions)
		}
		if spec.Separator == "" && cmd.Flags().Changed("separator") {
			return kv.Errorf(kv.Invalid, "--separator is empty: give one, such as /, or leave the flag out")
		}
		created, err := in.admin.CreateKeyspace(ctx, spec)
		if err != nil {
			return err
		}
		return in.printCreated("keyspace "+args[0], created)
	})
}

func addChangeableFlags(cmd *cobra.Command, spec *kv.KeyspaceSpec) {
	cmd.Flags().IntVar(&spec.MaxFanout, "max-fanout", 0, "refuse a request that touches over `N` partitions; 0 is no limit")
	cmd.Flags().DurationVar(&spec.History, "history", 0, "how long old versions are kept; 0 is the cluster's setting")
}

func keyspaceSetCommand() *cobra.Command {
	var spec kv.KeyspaceSpec
	var restored bool
	cmd := &cobra.Command{Use: "set NAME", Short: "Change a keyspace's fan-out budget or history, or mark it as restored", Args: argCount(1, 1)}
	addChangeableFlags(cmd, &spec)
	cmd.Flags().BoolVar(&restored, "restored", false, "give up an unfinished restore, and keep what it has written")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		change := kv.KeyspaceChange{Name: args[0]}
		if cmd.Flags().Changed("max-fanout") {
			change.MaxFanout = &spec.MaxFanout
		}
		if cmd.Flags().Changed("history") {
			change.History = &spec.History
		}
		if restored {
			change.Restoring = new("")
		}
		if change == (kv.KeyspaceChange{Name: args[0]}) {
			return kv.Errorf(kv.Invalid, "give --max-fanout, --history or --restored: a keyspace's scheme cannot change")
		}
		if err := in.admin.AlterKeyspace(ctx, change); err != nil {
			return err
		}
		return in.printResult(map[string]bool{"changed": true}, "changed keyspace "+args[0])
	})
}

func keyspaceDropCommand() *cobra.Command {
	var sure bool
	cmd := &cobra.Command{Use: "drop NAME", Short: "Delete a keyspace and all its keys", Args: argCount(1, 1)}
	cmd.Flags().BoolVar(&sure, "yes", false, "confirm that its keys are to be lost")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if !sure {
			return kv.Errorf(kv.Invalid, "this deletes every key of %.80q for good: add --yes", args[0])
		}
		if err := in.admin.DropKeyspace(ctx, args[0]); err != nil {
			return err
		}
		return in.printResult(map[string]bool{"dropped": true}, "dropped keyspace "+args[0])
	})
}

func keyspaceListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the keyspaces", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		catalog, err := in.session.Catalog(ctx)
		if err != nil {
			return err
		}
		var specs []kv.KeyspaceSpec
		for _, keyspace := range catalog.Keyspaces {
			if !keyspace.Hidden() {
				specs = append(specs, keyspace.KeyspaceSpec)
			}
		}
		return printList(in, specs, "NAME\tSCHEME\tBUCKETS\tSEPARATOR\tMAX-FANOUT\tHISTORY", func(spec kv.KeyspaceSpec) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s", spec.Name, spec.Scheme,
				orDash(spec.Buckets), orDash(printable(spec.Separator)), orDash(spec.MaxFanout), orDash(spec.History))
		})
	})
}
