package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

// helpers are the roles in which the program runs copies of itself.
var helpers = map[string]func(args []string) error{workerRole: serveAsWorker, proxyRole: serveAsProxy}

func main() {
	if len(os.Args) > 1 && helpers[os.Args[1]] != nil {
		exitOn(helpers[os.Args[1]](os.Args[2:]))
		return
	}
	o, err := parseOptions(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "compare: %v\nRun 'scripts/compare --help' for usage.\n", err)
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // a closed pipe must not skip the cleaning up
	err = compare(ctx, o)
	stop()
	exitOn(err)
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "compare: %v\n", err)
		os.Exit(1)
	}
}

func logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
