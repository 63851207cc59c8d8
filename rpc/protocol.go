package rpc

import (
	"fmt"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// A refusal is text, which releases of any age can show. These begin the two that a dialler acts on.
const (
	noSharedProtocol = "no protocol is shared: "
	outdated         = "the cluster has moved on: "
)

// CheckCurrent returns why a node of the catalog's cluster can no longer be part of it, or nil.
// A client may be older than the cluster's protocol, for as long as the node speaks one of its own.
func (h Hello) CheckCurrent(catalog *kv.Catalog) error {
	if h.Channel == ClientChannel || h.Cluster != catalog.Cluster || h.Speaks.Newest >= catalog.Protocol {
		return nil
	}
	return fmt.Errorf("%s%w", outdated, h.Speaks.Check(catalog.Protocol))
}

// Foreign reports whether the node speaks none of this release's protocols.
func (e *RefusedError) Foreign() bool { return strings.HasPrefix(e.Reason, noSharedProtocol) }

// Outdated reports whether this node's cluster runs a later protocol than it speaks.
func (e *RefusedError) Outdated() bool { return strings.HasPrefix(e.Reason, outdated) }
