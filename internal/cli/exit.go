package cli

import (
	"errors"

	"github.com/rangekv/rangekv/kv"
)

const (
	exitDone = iota
	exitNo
	exitUsage
	exitFailed
	exitUnknown
)

const exitHelp = `Exit status:
  0  done
  1  no such key, a condition or a unique index failed, or check or backup verify found a fault
  2  wrong usage or input
  3  failed with no effect, or the cluster refused the change or the token
  4  outcome unknown`

// exitStatus is the one table of exit statuses. To refuse input, a command
// returns a *kv.Error with the code kv.Invalid.
func exitStatus(err error) int {
	if errors.Is(err, errFaults) {
		return exitNo
	}
	switch kv.CodeOf(err) {
	case kv.OK:
		return exitDone
	case kv.NotFound, kv.ConditionFailed, kv.Duplicate:
		return exitNo
	case kv.Invalid, kv.TooLarge, kv.NoKeyspace, kv.NotCounter, kv.Overflow, kv.HistoryGone, kv.TooWide, kv.NoIndex:
		return exitUsage
	case kv.UnknownOutcome:
		return exitUnknown
	default: // kv.Refused among them
		return exitFailed
	}
}
