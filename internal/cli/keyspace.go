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
		Short: "Create and list keyspaces",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return kv.Errorf(kv.Invalid, "give a command: 'keyspace create NAME' or 'keyspace list'")
		},
	}
	cmd.AddCommand(keyspaceCreateCommand(), keyspaceListCommand())
	return cmd
}

func keyspaceCreateCommand() *cobra.Command {
	var scheme string
	cmd := &cobra.Command{Use: "create NAME", Short: "Create a keyspace, unless it exists", Args: argCount(1, 1)}
	cmd.Flags().StringVar(&scheme, "scheme", kv.RangeScheme, "how keys are spread over ranges")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		created, err := in.admin.CreateKeyspace(ctx, kv.KeyspaceSpec{Name: args[0], Scheme: scheme})
		if err != nil {
			return err
		}
		return in.printCreated("keyspace "+args[0], created)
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
