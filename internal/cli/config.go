package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config [NAME [VALUE]]",
		Short:   "List the cluster's settings, print one, or change one",
		Example: "  rangekv config range.max_bytes 64MiB\n  rangekv config replicas 5\n  rangekv config survive auto",
		Args:    argCount(0, 2),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		switch len(args) {
		case 0:
			return in.listSettings(ctx)
		case 1:
			return in.printSetting(ctx, args[0])
		default:
			return in.changeSetting(ctx, args[0], args[1])
		}
	})
}

func (in *invocation) listSettings(ctx context.Context) error {
	overview, err := in.session.Overview(ctx)
	if err != nil {
		return err
	}
	return printList(in, overview.Catalog.Settings.List(), "NAME\tVALUE\tMEANING", func(s kv.Setting) string {
		return fmt.Sprintf("%s\t%s\t%s", s.Name, s.Value, s.Help)
	})
}

func (in *invocation) printSetting(ctx context.Context, name string) error {
	if _, err := kv.DefaultSettings().Get(name); err != nil {
		return err
	}
	overview, err := in.session.Overview(ctx)
	if err != nil {
		return err
	}
	setting, _ := overview.Catalog.Settings.Get(name)
	return in.printResult(setting, setting.Value)
}

// changeSetting tries the change on a copy first, which also gives the value
// as the cluster will show it.
func (in *invocation) changeSetting(ctx context.Context, name, value string) error {
	trial := kv.DefaultSettings()
	if err := trial.Set(name, value); err != nil {
		return err
	}
	if err := in.admin.Configure(ctx, name, value); err != nil {
		return err
	}
	setting, _ := trial.Get(name)
	if trial.SurviveWidens { // the level is then the cluster's to choose
		setting.Value = value
	}
	return in.printResult(setting, fmt.Sprintf("%s is now %s", name, setting.Value))
}
