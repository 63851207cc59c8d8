package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

// revisionFlag is a flag that holds a revision, or zero if it was not given.
type revisionFlag kv.Revision

func (r *revisionFlag) Type() string { return "revision" }

func (r *revisionFlag) String() string { return strconv.FormatUint(uint64(*r), 10) }

func (r *revisionFlag) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n == 0 {
		return errors.New("a revision is a number above 0, as 'put' and 'get --json' print it")
	}
	*r = revisionFlag(n)
	return nil
}

func (r *revisionFlag) addAsSnapshot(cmd *cobra.Command) {
	cmd.Flags().Var(momentFlag{r}, "at", `read the state as of a past revision, a time, or an age such as "30s ago"`)
}

// momentFlag is a revisionFlag that also takes a time.
type momentFlag struct{ *revisionFlag }

func (m momentFlag) Set(text string) error {
	revision, err := kv.ParseMoment(text, time.Now())
	*m.revisionFlag = revisionFlag(revision)
	return err
}

func (r *revisionFlag) addAsCondition(cmd *cobra.Command) {
	cmd.Flags().Var(r, "if-revision", "change the key only if it is at this revision")
}

// conditional returns a write that requires the revision, if one was given.
func (r *revisionFlag) conditional(op kv.Op) kv.Request {
	if *r == 0 {
		return kv.Request{Op: op}
	}
	return kv.Request{Op: op, Flags: kv.IfRevision, Revision: kv.Revision(*r)}
}
