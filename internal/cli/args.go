package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

// argCount accepts from least to most arguments, and otherwise shows the usage.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments: the usage is '%s'", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %.80q: the usage is '%s'", args[most], cmd.UseLine())
		}
		return nil
	}
}

// parentCommand returns a command that only holds others. Run alone, it lists their usages.
func parentCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	var usages []string
	for _, child := range children {
		usages = append(usages, fmt.Sprintf("'%s %s'", name, child.Use))
	}
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return kv.Errorf(kv.Invalid, "give a command: %s", english.WordSeries(usages, "or"))
	}}
	cmd.AddCommand(children...)
	return cmd
}

var negativeNumber = regexp.MustCompile(`^-[0-9]`)

// keepNegativeNumbers moves a command's arguments behind "--", since the flag
// parser would take the -5 of 'incr k -5' for a flag.
func keepNegativeNumbers(root *cobra.Command, args []string) []string {
	cmd, rest, err := root.Find(args)
	if err != nil || !slices.ContainsFunc(rest, negativeNumber.MatchString) {
		return args
	}
	path := strings.Fields(cmd.CommandPath())[1:]
	var flags, plain []string
	for len(rest) > 0 {
		arg, taken := rest[0], 1
		switch flag := cmd.Flag(strings.TrimPrefix(arg, "--")); {
		case arg == "--":
			plain, taken = append(plain, rest[1:]...), len(rest)
		case arg == "-" || !strings.HasPrefix(arg, "-") || negativeNumber.MatchString(arg):
			plain = append(plain, arg)
		case flag == nil || flag.NoOptDefVal != "":
			flags = append(flags, arg)
		case len(rest) == 1:
			return append(path, arg) // the flag lacks its value, and must not take the "--"
		default:
			flags, taken = append(flags, arg, rest[1]), 2
		}
		rest = rest[taken:]
	}
	return slices.Concat(path, flags, []string{"--"}, plain)
}
