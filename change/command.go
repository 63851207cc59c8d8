package change

import (
	"github.com/rangekv/rangekv/kv"
)

// Kind says what a command does. Kinds are stored in logs, so values never change.
type Kind uint8

// The kinds of command. One that does not fit the record's phase does nothing.
const (
	PlanSplit Kind = 1 + iota
	// PublishSplit fences the old epoch and creates the child. Its plan's Move
	// says whether the child is placed after all.
	PublishSplit
	// RollBack ends a planned split, and leaves no trace of it.
	RollBack
	// MarkManual makes the range's first boundary one that was set by hand.
	MarkManual

	PlanMove
	// AdvanceMove takes a move's next step, and AbandonMove drops its learner.
	AdvanceMove
	AbandonMove

	PlanMerge
	Freeze
	CommitMerge
	AbortMerge
	Thaw

	// Settle ends a change that has nothing left to tell.
	Settle
)

// Command advances a range's change.
type Command struct {
	Kind Kind
	Plan Plan
	// Base, for PublishSplit, is the usage that the child had at the plan.
	Base kv.Usage
}

// Fences reports whether reads must wait while the command is in flight.
func (c *Command) Fences() bool { return c.Kind == PublishSplit || c.Kind == Freeze }

// Append encodes the command.
func (c *Command) Append(b []byte) []byte {
	return c.Base.Append(c.Plan.Append(kv.AppendUint(b, c.Kind)))
}

// DecodeCommand reads a command that outlives the input.
func DecodeCommand(d *kv.Decoder) Command {
	c := Command{Kind: Kind(d.Uint()), Plan: DecodePlan(d), Base: d.Usage()}
	if c.Kind < PlanSplit || c.Kind > Settle || (c.Kind == PlanMerge || c.Kind == Freeze) && c.Plan.Other == nil {
		d.Fail()
	}
	return c
}
