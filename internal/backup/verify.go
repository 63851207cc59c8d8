package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/rangekv/rangekv/kv"
)

// Verdict says whether a backup can be restored.
type Verdict struct {
	Number int
	Kind   string
	// Summary is set if it can, and otherwise Fault.
	Summary Summary
	Fault   error
}

// Verify reads every backup in a directory once, and needs no cluster. It returns a
// verdict on each, oldest first, and anything else that an operator should know.
func Verify(ctx context.Context, path string, progress Progress) (verdicts []Verdict, notes []string, _ error) {
	d, err := listFinished(path)
	if err != nil {
		return nil, nil, err
	}
	var previous Verdict
	for _, n := range d.backups {
		progress.begin("verifying " + n.String())
		v := Verdict{Number: n.number, Kind: n.kind}
		if n.kind == Incremental && previous.Fault != nil && previous.Number == n.number-1 {
			v.Fault = fmt.Errorf("%s rests on backup %d, which cannot be used", n, previous.Number)
		} else if v.Summary, v.Fault = d.verify(ctx, n, &previous.Summary.Header); errors.Is(v.Fault, kv.ErrInterrupted) {
			return nil, nil, v.Fault
		}
		verdicts, previous = append(verdicts, v), v
	}
	return verdicts, d.notes(), nil
}

func (d *directory) verify(ctx context.Context, n name, base *Header) (Summary, error) {
	f, err := d.open(n)
	if err != nil {
		return Summary{}, err
	}
	defer f.close()
	if err = f.checkBase(base); err == nil {
		err = f.drain(ctx)
	}
	if err != nil {
		return Summary{}, err
	}
	return f.summary, nil
}
