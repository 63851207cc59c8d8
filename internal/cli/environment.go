package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Only these flags may come from the environment. They say how to reach a cluster
// and how to run a node. A flag that says what a command does, or lifts a
// safeguard, must not: a stray variable would then lose or expose data.
var (
	connectionFlags = []string{"addr", "timeout", "ca", "token-file"}
	nodeFlags       = []string{"dir", "listen", "http", "advertise", "join", "locality", "weight", "memory", "max-disk", "certs"}
)

// variableOf returns the name of a flag's variable: RANGEKV_MAX_DISK for --max-disk.
func variableOf(flag string) string {
	return "RANGEKV_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// flagsWithVariables returns those of a command's flags that the environment may set.
func flagsWithVariables(cmd *cobra.Command) (flags []*pflag.Flag) {
	names := connectionFlags
	if cmd.CommandPath() == "rangekv start" {
		names = nodeFlags
	}
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			flags = append(flags, flag)
		}
	}
	return flags
}

// environment gives values to flags that the command line leaves out.
type environment struct {
	// taken are the flags that it has set.
	taken []*pflag.Flag
}

// attach makes every command read its variables, and name them in its help.
func (e *environment) attach(root *cobra.Command) {
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return e.fill(cmd) }
	eachCommand(root, func(cmd *cobra.Command) {
		for _, flag := range flagsWithVariables(cmd) {
			flag.Usage += "; also $" + variableOf(flag.Name)
		}
	})
}

func (e *environment) fill(cmd *cobra.Command) error {
	for _, flag := range flagsWithVariables(cmd) {
		variable := variableOf(flag.Name)
		value := os.Getenv(variable)
		if value == "" || flag.Changed {
			continue
		}
		if err := flag.Value.Set(value); err != nil {
			return fmt.Errorf("%s is %.80q: %w", variable, value, err)
		}
		flag.Changed, e.taken = true, append(e.taken, flag)
	}
	return nil
}

// explain names the variables behind the flags and values that a refusal mentions.
// Many values are checked only by the command, which cannot tell where they came from.
func (e *environment) explain(refusal error) error {
	mentioned := func(word string) bool {
		// A value that is not UTF-8 makes no pattern, and so no match.
		found, _ := regexp.MatchString(`(^|\W)`+regexp.QuoteMeta(word)+`(\W|$)`, refusal.Error())
		return found
	}
	explained := refusal
	for _, flag := range e.taken {
		variable := variableOf(flag.Name)
		// A bare name would be found in much else, as "ca" is in "ca:admin".
		if slices.ContainsFunc(append(splitAddrs(os.Getenv(variable)), "--"+flag.Name, "the "+flag.Name), mentioned) {
			explained = fmt.Errorf("%w\n--%s came from the variable %s", explained, flag.Name, variable)
		}
	}
	return explained
}
