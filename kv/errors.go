package kv

import (
	"errors"
	"fmt"
)

// Code classifies the outcome of a request. Codes are stored in retry records,
// so their values never change.
type Code uint8

// Outcomes that callers see.
const (
	OK Code = iota
	NotFound
	ConditionFailed
	Invalid
	TooLarge
	NoKeyspace
	NotCounter
	Overflow
	HistoryGone
	// Overloaded and Unavailable mean that the request had no effect.
	Overloaded
	Unavailable
	// UnknownOutcome means that a write may or may not have been applied.
	UnknownOutcome
	// Refused means that the cluster, as it is, cannot make a change that was asked for.
	Refused
	// DiskFull means that a write was refused for want of space.
	DiskFull
	// Conflict means that what a transaction read has changed.
	Conflict
	// TooWide means that the request is over its keyspace's fan-out budget.
	TooWide
	NoIndex
	// Duplicate means that another key has the same value in a unique index.
	Duplicate
	// Unauthenticated means that the caller, or the node that it called, did not prove who it is.
	Unauthenticated
	// Forbidden means that the request is outside its token's grant.
	Forbidden
)

// Refusals that the router handles. This attempt had no effect.
const (
	// Redirect means the node is not the authorised owner for the request's epoch.
	Redirect Code = 64 + iota
	// Forgotten means the range no longer remembers whether it applied the write.
	Forgotten
	// Locked means that a transaction holds the key.
	Locked
)

// Answers that a transaction's coordinator handles. This part had no effect.
const (
	// Straddles means that the part is not all in one range.
	Straddles Code = 96 + iota
	// Overtaken means that it met a lock, or that someone who met one of its own aborted it.
	Overtaken
	// Repeated means that it has committed before, under its idempotency key.
	Repeated
	// Uncovered means that it leaves out what a global index or a striped counter needs.
	Uncovered
	// Guarded means that it met a guard, which it may not wait for while it holds locks.
	Guarded
	// Partial is only ever stored. It is the success of an increment of a striped
	// counter, whose Number is the count of its stripes.
	Partial
)

var codeNames = map[Code]string{
	OK:              "ok",
	NotFound:        "not_found",
	ConditionFailed: "condition_failed",
	Invalid:         "invalid",
	TooLarge:        "too_large",
	NoKeyspace:      "no_such_keyspace",
	NotCounter:      "not_a_counter",
	Overflow:        "overflow",
	HistoryGone:     "history_gone",
	Overloaded:      "overloaded",
	Unavailable:     "unavailable",
	UnknownOutcome:  "unknown_outcome",
	Refused:         "refused",
	DiskFull:        "disk_full",
	Conflict:        "conflict",
	TooWide:         "too_wide",
	NoIndex:         "no_such_index",
	Duplicate:       "duplicate",
	Unauthenticated: "unauthenticated",
	Forbidden:       "forbidden",
	Uncovered:       "uncovered",
	Guarded:         "guarded",
	Locked:          "locked",
	Straddles:       "straddles",
	Overtaken:       "overtaken",
	Repeated:        "repeated",
	Redirect:        "redirect",
	Forgotten:       "forgotten",
}

// String returns the name that HTTP errors and metrics use.
func (c Code) String() string {
	if name, ok := codeNames[c]; ok {
		return name
	}
	return fmt.Sprintf("code_%d", uint8(c))
}

// ErrInterrupted is why a long job, such as a backup, ends when its user stops it.
var ErrInterrupted = errors.New("interrupted")

// Error is a failed request. Two Errors match under errors.Is if their codes do.
type Error struct {
	Code    Code
	Message string
	// Revision is that of the key that failed a condition.
	Revision Revision
	// Cause is the context's error, if that is what ended the request.
	Cause error
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// Is reports whether target is an Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// CodeOf returns the code of err: OK for nil, and Unavailable for an error
// that did not come from a request.
func CodeOf(err error) Code {
	if err == nil {
		return OK
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Unavailable
}
