package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/kv"
)

const benchKeyspace = "bench"

// benchView is a run, and how unevenly its load fell on the nodes.
type benchView struct {
	bench.Config
	bench.Result
	BusiestAtStart busiestView `json:"busiest_at_start,omitzero"`
	BusiestAtEnd   busiestView `json:"busiest_at_end,omitzero"`
}

func benchCommand() *cobra.Command {
	config := bench.DefaultConfig()
	var skipLoad bool
	cmd := &cobra.Command{
		Use:   "bench [WORKLOAD]",
		Short: "Measure throughput and latency under generated load",
		Long: "Bench loads a data set into the keyspace '" + benchKeyspace + "', which it creates if need be, and\n" +
			"runs a workload over it. The default is a; a to f are YCSB's.\n\nWorkloads:\n" + bench.WorkloadHelp(),
		Example: "  rangekv bench c --zipf 0 --callers 64\n  rangekv bench puts --rate 5000 --duration 1m --json",
		Args:    argCount(0, 1),
	}
	clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if len(args) > 0 {
			config.Workload = args[0]
		}
		if !config.HasHotKey() {
			if cmd.Flags().Changed("hot-share") || cmd.Flags().Changed("hot-reads") {
				return kv.Errorf(kv.Invalid, "--hot-share and --hot-reads are only for the workload hot")
			}
			config.Hot = bench.Hot{}
		}
		if !config.HasLargeValues() {
			if cmd.Flags().Changed("large-size") {
				return kv.Errorf(kv.Invalid, "--large-size is only for the workload mixed")
			}
			config.LargeBytes = 0
		}
		if err := config.Check(); err != nil {
			return err
		}
		view, err := in.runBench(ctx, config, skipLoad)
		if err != nil {
			return err
		}
		if err := in.printBench(view); err != nil {
			return err
		}
		return view.Err()
	})
	config.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&skipLoad, "skip-load", false, "use the data set of an earlier run with the same --keys, --key-size and --value-size")
	// Users' own data is written to only if they name its keyspace.
	keyspace := cmd.Flag("keyspace")
	keyspace.DefValue = benchKeyspace
	_ = keyspace.Value.Set(benchKeyspace) // a string flag takes anything
	return cmd
}

func (in *invocation) runBench(ctx context.Context, config bench.Config, skipLoad bool) (benchView, error) {
	_, err := in.keyspaceOf(ctx)
	if kv.CodeOf(err) == kv.NoKeyspace {
		_, err = in.admin.CreateKeyspace(ctx, kv.KeyspaceSpec{Name: in.keyspace, Scheme: kv.RangeScheme})
	}
	if err != nil {
		return benchView{}, err
	}
	// The public client is what programs use, so it is what is measured.
	c, err := client.Dial(ctx, in.addrs, client.Timeout(in.timeout), client.TLS(in.session.Credentials().TLS), client.Token(in.session.Credentials().Token))
	if err != nil {
		return benchView{}, err
	}
	defer c.Close()
	store := bench.Rangekv{Client: c.Keyspace(in.keyspace)}

	var latest atomic.Pointer[bench.Progress]
	report := func(p bench.Progress) { latest.Store(&p) }
	defer in.showProgress(func() string { return describeBenchProgress(latest.Load()) })()
	if !skipLoad {
		if err := bench.Load(ctx, store, config, report); err != nil {
			return benchView{}, err
		}
	}
	view := benchView{Config: config}
	view.Result, err = bench.Run(ctx, store, config, func(p bench.Progress) {
		if report(p); view.BusiestAtStart.Node == 0 {
			view.BusiestAtStart = in.busiest(ctx)
		}
	})
	view.BusiestAtEnd = in.busiest(ctx)
	return view, err
}

func describeBenchProgress(p *bench.Progress) string {
	if p == nil {
		return "starting"
	}
	return fmt.Sprintf("%s: %.0f%%, %s a second, %s",
		p.Phase, 100*p.Fraction, admin.Count(int64(p.PerSecond), "operation"), admin.Count(p.Errors, "error"))
}

func (in *invocation) printBench(view benchView) error {
	if in.json {
		return printJSON(in.out, view)
	}
	config, result := view.Config, view.Result
	fmt.Fprintf(in.out, "workload %s: %s; measured for %.1f s\n", config.Workload, config.Describe(), result.Seconds)
	table := newTable(in.out)
	fmt.Fprintln(table, "OPERATION\tCOUNT\tPER SECOND\tP50\tP99\tP99.9\tMAX\tERRORS")
	row := func(name string, s bench.Stats) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", name, humanize.Comma(s.Operations), bench.FormatRate(s.PerSecond),
			bench.FormatLatency(s.P50), bench.FormatLatency(s.P99), bench.FormatLatency(s.P999), bench.FormatLatency(s.Max),
			humanize.Comma(s.Errors))
	}
	for _, name := range slices.Sorted(maps.Keys(result.Kinds)) {
		row(name, result.Kinds[name])
	}
	if len(result.Kinds) > 1 {
		row("all", result.Stats)
	}
	fmt.Fprintf(table, "busiest node near the start: %v\nbusiest node at the end:     %v\n", view.BusiestAtStart, view.BusiestAtEnd)
	if result.Missed > 0 {
		fmt.Fprintf(table, "The rate was not kept: %s never began. Lower --rate, or raise --callers.\n", admin.Count(result.Missed, "operation"))
	}
	return table.Flush()
}
