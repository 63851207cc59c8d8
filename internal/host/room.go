package host

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// room is what a node can take.
type room struct {
	disk kv.Disk
	// copyRate is the bytes a second that its throttle allows.
	copyRate uint64
}

// rooms has each node's, as its last heartbeat gave it.
type rooms struct {
	of map[kv.NodeID]room
	// full lists the nodes whose disks are, which is nearly always none.
	full []kv.NodeID
}

func (rs *rooms) set(node kv.NodeID, r room) {
	if rs.of[node], rs.full = r, without(rs.full, node); r.disk.Full() {
		rs.full = append(rs.full, node)
	}
}

// SetDisk tells the host how much room its volume has.
func (h *Host) SetDisk(disk kv.Disk) {
	if disk.Full() && !h.ownDisk().Full() {
		h.Logger.Warn("the disk is nearly full, so this node's ranges refuse puts", "free", disk.Free)
	}
	h.rooms.set(h.Self.ID, room{disk: disk, copyRate: uint64(h.copies.throttle.Rate())})
}

func (h *Host) ownDisk() kv.Disk { return h.rooms.of[h.Self.ID].disk }

// checkRoom refuses a write that a replica's disk cannot afford. What is left
// is kept for deletes, collection and compaction, without which it would stay full.
func (h *Host) checkRoom(r *member, call *kv.Call) error {
	if len(h.rooms.full) == 0 || !call.Op.IsWrite() || call.Op.Settles() {
		return nil
	}
	adds := func(op kv.Op) bool { return op == kv.OpPut || op == kv.OpIncr }
	fills := adds(call.Op) || call.Txn != nil && slices.ContainsFunc(call.Txn.Steps, func(s kv.Step) bool { return adds(s.Op) })
	i := slices.IndexFunc(h.rooms.full, func(node kv.NodeID) bool {
		return r.State().Descriptor.VotesOn(node) && (node == h.Self.ID || h.env.Support.Peer(node).Up(h.env.Now)) &&
			(fills || h.rooms.of[node].disk.Exhausted())
	})
	if i < 0 {
		return nil
	}
	node := h.rooms.full[i]
	return kv.Errorf(kv.DiskFull, "the disk of node %d has only %s free: delete keys, lower history, or add a node",
		node, humanize.IBytes(uint64(max(h.rooms.of[node].disk.Free, 0))))
}

// describe returns a node as this one sees it.
func (h *Host) describe(node kv.Node) rebalance.Node {
	state, room := h.env.Support.State(h.env.Now, node.ID, h.env.Settings.DeadAfter), h.rooms.of[node.ID]
	if node.ID != h.Self.ID && h.env.Support.Peer(node.ID) == nil {
		state = kv.Suspect // it is newer than the catalog in use
	}
	return rebalance.Node{Node: node, State: state, Disk: room.disk, CopyRate: float64(room.copyRate)}
}
