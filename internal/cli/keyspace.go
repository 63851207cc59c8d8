package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func keyspaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keyspace",
		Short: "Create, list and drop keyspaces",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return kv.Errorf(kv.Invalid, "give a command: 'keyspace create NAME', 'keyspace list' or 'keyspace drop NAME'")
		},
	}
	cmd.AddCommand(keyspaceCreateCommand(), keyspaceListCommand(), keyspaceDropCommand())
	return cmd
}

func keyspaceCreateCommand() *cobra.Command {
	var spec kv.KeyspaceSpec
	cmd := &cobra.Command{Use: "create NAME", Short: "Create a keyspace, unless it exists", Args: argCount(1, 1)}
	cmd.Flags().StringVar(&spec.Scheme, "scheme", kv.RangeScheme, "how keys are spread over ranges")
	cmd.Flags().DurationVar(&spec.History, "history", 0, "how long old versions are kept, if not the cluster's setting")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		spec.Name = args[0]
		created, err := in.admin.CreateKeyspace(ctx, spec)
		if err != nil {
			return err
		}
		return in.printCreated("keyspace "+args[0], created)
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
		overview, err := in.session.Overview(ctx)
		if err != nil {
			return err
		}
		var specs []kv.KeyspaceSpec
		for _, keyspace := range overview.Catalog.Keyspaces {
			if keyspace.ID != kv.SystemKeyspace {
				specs = append(specs, keyspace.KeyspaceSpec)
			}
		}
		return printList(in, specs, "NAME\tSCHEME", func(spec kv.KeyspaceSpec) string {
			return fmt.Sprintf("%s\t%s", spec.Name, spec.Scheme)
		})
	})
}
