package rpc

import (
	"fmt"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// A refusal is text, which releases of any age can show. These begin those that a dialler acts on.
const (
	noSharedProtocol = "no protocol is shared: "
	outdated         = "the cluster has moved on: "
	replaced         = "the cluster has been replaced: "
)

// CheckCurrent returns why the catalog's cluster has left the dialler behind for good, or nil.
// A client may be older than the cluster's protocol, for as long as the node speaks one of its own.
func (h Hello) CheckCurrent(catalog *kv.Catalog) error {
	if h.Cluster != "" && h.Cluster == catalog.Settings.Replaces {
		return fmt.Errorf("%scluster %s has taken over from %s", replaced, catalog.Cluster, h.Cluster)
	}
	if h.Channel == ClientChannel || h.Cluster != catalog.Cluster || h.Speaks.Newest >= catalog.Protocol {
		return nil
	}
	return fmt.Errorf("%s%w", outdated, h.Speaks.Check(catalog.Protocol))
}

// Foreign reports whether the node speaks none of this release's protocols.
func (e *RefusedError) Foreign() bool { return strings.HasPrefix(e.Reason, noSharedProtocol) }

// Replaced reports whether the node's cluster has taken over from the dialler's.
func (e *RefusedError) Replaced() bool { return strings.HasPrefix(e.Reason, replaced) }

// Outdated reports whether this node's cluster runs a later protocol than it speaks.
func (e *RefusedError) Outdated() bool { return strings.HasPrefix(e.Reason, outdated) }
