package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		page := "cli.md"
		if cmd.Name() == "bench" {
			page = "bench.md"
		}
		text, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimPrefix(cmd.CommandPath(), "rangekv ")
		if !regexp.MustCompile("(`|rangekv )" + name + "[`\\s]").Match(text) {
			t.Errorf("%s lacks the command %s", page, name)
		}
		shared := clientCommand(new(cobra.Command), nil).Flags()
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if (page == "cli.md" || shared.Lookup(flag.Name) == nil) && !regexp.MustCompile("--"+flag.Name+`[^\w-]`).Match(text) {
				t.Errorf("%s lacks --%s, of %s", page, flag.Name, name)
			}
		})
	})
}

// The reference says "all but --insecure", so a new flag needs a decision.
func TestEveryOtherFlagOfStartHasAVariable(t *testing.T) {
	startCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if has := slices.Contains(nodeFlags, flag.Name); has == (flag.Name == "insecure") {
			t.Errorf("--%s has a variable: %v", flag.Name, has)
		}
	})
}
