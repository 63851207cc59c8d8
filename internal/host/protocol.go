package host

import (
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

// speaks reports whether the node may go on in a protocol, and stops it if not.
func (h *Host) speaks(p kv.Protocol) bool {
	if err := h.Self.Speaks.Check(p); err != nil {
		h.halt(err)
	}
	return !h.halted
}

// canApply stops the node short of an entry that it might apply differently
// from the other replicas. One can arrive ahead of the catalog that would have
// stopped it, if it went back to an older release just as the protocol rose.
func (h *Host) canApply(applies []*replica.Apply) bool {
	for _, a := range applies {
		for p := range a.Protocols {
			if !h.speaks(p) {
				return false
			}
		}
	}
	return true
}

// halt stops the node, for the first reason that it is given.
func (h *Host) halt(reason error) {
	if !h.halted {
		h.halted = true
		h.Driver.Halt(reason)
	}
}
