package cli

import (
	"strconv"

	"github.com/rangekv/rangekv/kv"
)

func parseRangeID(text string) (kv.RangeID, error) {
	id, err := parseID(text, "range", 64)
	return kv.RangeID(id), err
}

func parseNodeID(text string) (kv.NodeID, error) {
	id, err := parseID(text, "node", 32)
	return kv.NodeID(id), err
}

func parseID(text, kind string, bits int) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, bits)
	if err != nil || id == 0 {
		return 0, kv.Errorf(kv.Invalid, "%.80q is not the ID of a %s: 'rangekv %[2]ss' lists them", text, kind)
	}
	return id, nil
}

// nodeFlag is a flag that holds a node's ID, or zero if it was not given.
type nodeFlag kv.NodeID

func (n *nodeFlag) Type() string { return "node" }

func (n *nodeFlag) String() string { return strconv.FormatUint(uint64(*n), 10) }

func (n *nodeFlag) Set(text string) error {
	id, err := parseNodeID(text)
	*n = nodeFlag(id)
	return err
}
