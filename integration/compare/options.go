package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/rangekv/rangekv/internal/bench"
)

const (
	rangekvName        = "rangekv"
	etcdName           = "etcd"
	maxEtcdConnections = 256
)

type options struct {
	load      bench.Config
	workloads []string
	rounds    int
	// suite and rows choose cells by name. With neither, workloads do.
	suite string
	rows  []string
	// given reports whether a flag was on the command line.
	given func(flag string) bool
	// only names the one system to run, or is empty.
	only            string
	etcdConnections []int
	profileDir      string
	dir             string
	rangekvBinary   string
	etcdBinary      string
}

func parseOptions(args []string) (options, error) {
	o := options{load: bench.DefaultConfig()}
	flags := pflag.NewFlagSet("compare", pflag.ContinueOnError)
	flags.Usage = func() {
		fmt.Printf("Usage: scripts/compare [flags]\n\nWorkloads:\n%s\n\nRows:\n%s\nFlags:\n%s", bench.WorkloadHelp(), rowHelp(), flags.FlagUsages())
	}
	o.given = flags.Changed
	o.load.AddFlags(flags)
	flags.StringVar(&o.suite, "suite", "", "run the rows of targets, wide, transactions or all, and judge each against its target")
	flags.StringSliceVar(&o.rows, "rows", nil, "run just these rows of the suites")
	flags.StringSliceVar(&o.workloads, "workloads", []string{"c", "a", "puts", "scans"}, "without a suite, the rows of the table")
	flags.IntVar(&o.rounds, "rounds", 3, "runs of each workload on each system")
	flags.StringVar(&o.only, "only", "", "run just this `system`: rangekv or etcd")
	flags.IntSliceVar(&o.etcdConnections, "etcd-connections", []int{1, 2, 8}, "numbers of connections to try on etcd, which gets its fastest")
	flags.StringVar(&o.profileDir, "profile", "", "write CPU profiles of rangekv's nodes and of the generator to this `directory`")
	flags.StringVar(&o.dir, "dir", "", "`directory` to make the nodes' data in (default: the temporary one)")
	flags.StringVar(&o.rangekvBinary, "rangekv", rangekvName, "`path` of the rangekv binary; the script builds one")
	flags.StringVar(&o.etcdBinary, "etcd", etcdName, "`path` of the etcd binary; the script builds one")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q: name workloads with --workloads", flags.Arg(0))
	}
	return o, o.check()
}

func (o options) check() error {
	switch {
	case len(o.workloads) == 0:
		return errors.New("--workloads is empty: name at least one")
	case o.judged() && o.given("workloads"):
		return errors.New("--workloads does not go with --suite or --rows")
	case o.rounds < 1:
		return fmt.Errorf("--rounds cannot be %d: give 1 or more", o.rounds)
	case !o.runs(rangekvName) && !o.runs(etcdName):
		return fmt.Errorf("--only cannot be %q: give rangekv or etcd", o.only)
	case o.profileDir != "" && o.only != rangekvName:
		return errors.New("--profile needs --only rangekv, since profiling would skew the ratios")
	case o.profileDir != "" && o.load.Duration < time.Second:
		return errors.New("--profile needs a --duration of at least 1s")
	}
	for _, n := range o.etcdConnections {
		if n < 1 || n > maxEtcdConnections {
			return fmt.Errorf("--etcd-connections cannot be %d: give values from 1 to %d", n, maxEtcdConnections)
		}
	}
	_, err := o.cells()
	return err
}

func (o options) runs(system string) bool { return o.only == "" || o.only == system }

// judged reports whether the rows come from the suites, and so have targets.
func (o options) judged() bool { return o.given("suite") || o.given("rows") }
