package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func initCommand() *cobra.Command {
	var spec kv.InitSpec
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make a cluster of nodes that have been started",
		Long: "Make a cluster of the node at --addr and those in its --join list. It returns when every range\n" +
			"has its replicas, and waits up to --timeout in all. Running it again changes nothing.",
		Args: argCount(0, 0),
	}
	cmd.Flags().IntVar(&spec.Replicas, "replicas", int(kv.DefaultSettings().Replicas), "keep `N` copies of each range")
	cmd.Flags().StringVar((*string)(&spec.Survive), "survive", "",
		"outlive the loss of a `node|rack|zone|region` (default: the widest that the localities allow)")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		if spec.Replicas < 1 {
			return kv.Errorf(kv.Invalid, "--replicas is %d: it must be at least 1", spec.Replicas)
		}
		if spec.Survive != "" {
			if err := spec.Survive.Check(); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(ctx, in.timeout)
		defer cancel()
		stopProgress := in.showProgress(func() string { return "waiting for the nodes" })
		created, err := in.admin.Found(ctx, in.addrs, spec)
		stopProgress()
		if err != nil {
			return err
		}
		return in.printCreated("the cluster", created)
	})
}
