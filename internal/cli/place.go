package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

type placementView struct {
	Prefix       *string     `json:"prefix,omitempty"`
	PrefixBase64 []byte      `json:"prefix_base64,omitempty"`
	On           kv.Locality `json:"on"`
	LeaderOn     kv.Locality `json:"leader_on"`
	Met          bool        `json:"met"`
	Ranges       int         `json:"ranges"`
	Astray       int         `json:"ranges_to_move"`
	Stuck        string      `json:"stuck,omitempty"`

	prefix string
}

func viewPlacement(state rebalance.Compliance) placementView {
	v := placementView{
		On: state.On, LeaderOn: state.LeaderOn, Met: state.Astray == 0, Ranges: state.Ranges, Astray: state.Astray,
		Stuck: state.Obstacle, prefix: string(state.Prefix),
	}
	v.Prefix, v.PrefixBase64 = admin.TextOrBytes(v.prefix)
	return v
}

func (v placementView) row() string {
	state := "met"
	if v.Stuck != "" {
		state = "stuck: " + printable(v.Stuck)
	} else if !v.Met {
		state = admin.Count(v.Astray, "range") + " to move"
	}
	return fmt.Sprintf("%s\t%s\t%s\t%d\t%s", cmp.Or(formatKey(v.prefix), "(all)"), cmp.Or(v.On, "-"), cmp.Or(v.LeaderOn, "-"), v.Ranges, state)
}

func placeCommand() *cobra.Command {
	var on, leaderOn string
	var change kv.PlacementChange
	cmd := &cobra.Command{
		Use:   "place [PREFIX]",
		Short: "Keep the keys with a prefix on some nodes, or list where prefixes are placed",
		Long: "Keep the keys with a prefix on some nodes, and return when they have moved there. The longest placed\n" +
			"prefix of a key decides, and placing one again replaces its entry. Ctrl-C stops only the waiting.\n" +
			"With none of --on, --leader-on and --clear, list the keyspace's placements, or that of PREFIX.",
		Example: "  rangekv place acme/ --on cell=b --leader-on zone=b\n  rangekv place acme/ --clear",
		Args:    argCount(0, 1),
	}
	cmd.Flags().StringVar(&on, "on", "", "keep the replicas on nodes whose locality has these `TIERS`, as in cell=b")
	cmd.Flags().StringVar(&leaderOn, "leader-on", "", "keep the leaders on nodes whose locality has these `TIERS`")
	cmd.Flags().BoolVar(&change.Clear, "clear", false, "remove the prefix's placement")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		change.Keyspace, change.On, change.LeaderOn = in.keyspace, kv.Locality(on), kv.Locality(leaderOn)
		sets := cmd.Flags().Changed("on") || cmd.Flags().Changed("leader-on")
		switch {
		case !sets && !change.Clear:
			return in.listPlacements(ctx, args)
		case len(args) == 0:
			return kv.Errorf(kv.Invalid, "give a prefix, or '' for the whole keyspace")
		case sets && change.Clear:
			return kv.Errorf(kv.Invalid, "--clear removes the whole placement: leave out --on and --leader-on")
		case cmd.Flags().Changed("on") && on == "", cmd.Flags().Changed("leader-on") && leaderOn == "":
			return kv.Errorf(kv.Invalid, "--on and --leader-on cannot be empty: give tiers of a locality, as in cell=b")
		}
		if change.Prefix = kv.Key(args[0]); change.Clear {
			return in.clearPlacement(ctx, change)
		}
		return in.place(ctx, change)
	})
}

func (in *invocation) listPlacements(ctx context.Context, prefix []string) (err error) {
	var states []rebalance.Compliance
	if len(prefix) == 0 {
		states, err = in.admin.Placements(ctx, in.keyspace)
	} else {
		states = make([]rebalance.Compliance, 1)
		states[0], err = in.placementOf(ctx, kv.Key(prefix[0]))
	}
	if err != nil {
		return err
	}
	var views []placementView
	for _, state := range states {
		views = append(views, viewPlacement(state))
	}
	return printList(in, views, "PREFIX\tON\tLEADER ON\tRANGES\tSTATE", placementView.row)
}

func (in *invocation) placementOf(ctx context.Context, prefix kv.Key) (rebalance.Compliance, error) {
	state, found, err := in.admin.Placement(ctx, in.keyspace, prefix)
	if err == nil && !found {
		err = kv.Errorf(kv.Invalid, "the prefix %.80q is not placed: 'rangekv place' lists those that are", string(prefix))
	}
	return state, err
}

func (in *invocation) clearPlacement(ctx context.Context, change kv.PlacementChange) error {
	// The cluster cannot tell a mistyped prefix from a retry.
	if _, err := in.placementOf(ctx, change.Prefix); err != nil {
		return err
	}
	if err := in.admin.ChangePlacement(ctx, change); err != nil {
		return err
	}
	return in.printResult(map[string]bool{"cleared": true}, fmt.Sprintf("the prefix %.80q is no longer placed", string(change.Prefix)))
}

func (in *invocation) place(ctx context.Context, change kv.PlacementChange) error {
	if err := cmp.Or(change.On.Check(), change.LeaderOn.Check()); err != nil {
		return err
	}
	if err := in.admin.ChangePlacement(ctx, change); err != nil {
		return err
	}
	progress, stuck := in.followProgress(), ""
	state, err := in.admin.AwaitPlacement(ctx, in.keyspace, change.Placement, func(state rebalance.Compliance) {
		progress.update(fmt.Sprintf("%d of %s in place", state.Ranges-state.Astray, admin.Count(state.Ranges, "range")))
		if state.Obstacle != "" && state.Obstacle != stuck {
			stuck = state.Obstacle
			progress.note("stuck: " + printable(stuck))
		}
	})
	progress.stop()
	switch {
	case err == nil:
		return in.printResult(viewPlacement(state), rebalance.Describe(change.Placement))
	case ctx.Err() != nil:
		return kv.Errorf(kv.UnknownOutcome, "%v\nThe cluster carries on moving the prefix: 'rangekv place' shows how far it is.", kv.ErrInterrupted)
	}
	return err
}
