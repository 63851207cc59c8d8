package kv

import "fmt"

// Protocol numbers what nodes must agree on: their messages, and what each log
// entry does. A cluster runs one, which only ever rises.
type Protocol uint32

// Protocols are those from Oldest through Newest.
type Protocols struct {
	Oldest Protocol `json:"oldest"`
	Newest Protocol `json:"newest"`
}

// Spoken is what this release speaks. A release that adds a protocol keeps the
// newest of the release before, so that it can roll in beside that one.
var Spoken = Protocols{Oldest: 1, Newest: 1}

// Has reports whether a protocol is among them.
func (s Protocols) Has(p Protocol) bool { return s.Oldest <= p && p <= s.Newest }

// Shared returns those that are among the others too, and whether there are any.
func (s Protocols) Shared(others Protocols) (Protocols, bool) {
	shared := Protocols{Oldest: max(s.Oldest, others.Oldest), Newest: min(s.Newest, others.Newest)}
	return shared, shared.Oldest <= shared.Newest
}

// Check returns why a release that speaks these cannot be part of a cluster that runs p, or nil.
func (s Protocols) Check(p Protocol) error {
	switch {
	case p > s.Newest:
		return Errorf(Refused, "this release is too old: the cluster runs protocol %d, and the release speaks %v. "+
			"Run one that speaks %[1]d", p, s)
	case p < s.Oldest:
		return Errorf(Refused, "this release is too new: the cluster runs protocol %d, and the release speaks %v. "+
			"Upgrade through one that speaks %[1]d first", p, s)
	}
	return nil
}

func (s Protocols) String() string {
	if s.Oldest == s.Newest {
		return fmt.Sprint(s.Oldest)
	}
	return fmt.Sprintf("%d-%d", s.Oldest, s.Newest)
}

// CommonProtocol returns the newest that every node speaks, but for those that
// have been removed, and whether there is one.
func (c *Catalog) CommonProtocol() (Protocol, bool) {
	common, ok := Protocols{Newest: ^Protocol(0)}, false
	for _, node := range c.Nodes {
		if node.Standing != Removed {
			common, ok = common.Shared(node.Speaks)
		}
	}
	return common.Newest, ok
}
