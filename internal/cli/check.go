package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
)

var errFaults = errors.New("check found")

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test the cluster's five invariants, and its indexes",
		Long:  "Test the cluster's five invariants and its indexes, and exit with 1 on a fault. Every replica reads all its data.",
		Args:  argCount(0, 0),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		var checked atomic.Int64
		stopProgress := in.showProgress(func() string { return "checked " + admin.Count(checked.Load(), "range") })
		findings, err := in.admin.Check(ctx, func(int) { checked.Add(1) })
		stopProgress()
		if err != nil {
			return err
		}
		return in.printFindings(findings)
	})
}

type findingView struct {
	Invariant string   `json:"invariant"`
	OK        bool     `json:"ok"`
	Faults    []string `json:"faults"`
}

// printFindings returns errFaults if there are any, whether or not they could be printed.
func (in *invocation) printFindings(findings []admin.Finding) (err error) {
	faults := 0
	for _, finding := range findings {
		faults += len(finding.Faults)
		view := findingView{Invariant: finding.Invariant, OK: len(finding.Faults) == 0, Faults: append([]string{}, finding.Faults...)}
		text := "ok     " + view.Invariant
		if !view.OK {
			text = "FAULT  " + view.Invariant
		}
		for _, fault := range view.Faults {
			text += "\n       - " + fault
		}
		err = in.printResult(view, text)
	}
	if faults > 0 {
		return fmt.Errorf("%w %s", errFaults, admin.Count(faults, "fault"))
	}
	return err
}
