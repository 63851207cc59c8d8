package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that the process was given, and returns its exit status.
// The first SIGINT or SIGTERM asks the command to stop; a second ends the process.
func Main() int {
	signal.Ignore(syscall.SIGPIPE) // a node outlives the reader of its log
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetArgs(keepNegativeNumbers(root, args))
	var variables environment
	variables.attach(root)
	addCompletions(root)
	began := false
	noteBeginning(root, &began)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil, errors.Is(err, syscall.EPIPE): // the reader has all that it wants
		return exitDone
	case !began:
		fmt.Fprintf(stderr, "rangekv: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitUsage
	case exitStatus(err) == exitUsage:
		err = variables.explain(err)
	}
	fmt.Fprintf(stderr, "rangekv: %v\n", err)
	return exitStatus(err)
}

// noteBeginning sets began when a command's own code starts. Any error before
// that is cobra's, and so is about usage.
func noteBeginning(root *cobra.Command, began *bool) {
	eachCommand(root, func(cmd *cobra.Command) {
		if body := cmd.RunE; body != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				*began = true
				return body(cmd, args)
			}
		}
	})
}

// eachCommand visits a command and all those beneath it.
func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "rangekv",
		Long:          "rangekv is a clustered, ordered key-value database. To try it, run 'rangekv dev'.\n\n" + exitHelp,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Without this, cobra takes the command in 'rangekv --json get' for the flag's value.
	root.Flags().Bool("json", false, "")
	root.Flags().Lookup("json").Hidden = true

	addGroup(root, "Run a cluster:", devCommand(), startCommand(), initCommand(), certsCommand())
	addGroup(root, "Read and write:",
		putCommand(), getCommand(), delCommand(), incrCommand(), scanCommand(), watchCommand(), txnCommand(), snapshotCommand(),
		importCommand(), exportCommand())
	addGroup(root, "Inspect:", statusCommand(), nodesCommand(), rangesCommand(), locateCommand(),
		hotCommand(), eventsCommand(), planCommand(), checkCommand())
	addGroup(root, "Administer:", splitCommand(), mergeCommand(), moveCommand(), leadCommand(), cancelCommand(),
		decommissionCommand(), placeCommand(), configCommand(),
		keyspaceCommand(), indexCommand(), stripeCommand(), tokenCommand())
	addGroup(root, "Back up:", backupCommand(), restoreCommand(), recoverCommand())
	addGroup(root, "Tools:",
		benchCommand(),
		versionCommand(),
	)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
