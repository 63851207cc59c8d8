package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

func stripeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stripe KEY N",
		Short: "Spread the increments of a hot counter over N ranges",
		Long: fmt.Sprintf("Spread the increments of a hot counter over N ranges, up to %d, or with 1 gather it again. Reads stay\n"+
			"exact, and fan out. So does an increment, unless it is quiet. A put or a delete makes it an ordinary key.", kv.MaxStripes),
		Args: argCount(2, 2),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		stripes, err := strconv.Atoi(args[1])
		if err != nil {
			return kv.Errorf(kv.Invalid, "N is %.80q: give 2 to %d, or 1 for no stripes", args[1], kv.MaxStripes)
		}
		if err := in.session.In(ctx).Stripe(in.keyspace, args[0], stripes); err != nil {
			return err
		}
		return in.printResult(map[string]int{"stripes": stripes}, fmt.Sprintf("%s has %s", formatKey(args[0]), admin.Count(stripes, "stripe")))
	})
}
