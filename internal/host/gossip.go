package host

import (
	"time"

	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/internal/transfer"
	"github.com/rangekv/rangekv/internal/upkeep"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// gossip is what heartbeats spread, so that finding the system range depends
// on nothing that it serves.
type gossip struct {
	system         kv.Route
	mark           upkeep.Mark
	clock          oracle.Clock
	beatAt, pingAt time.Duration
	// up has the peers that the log last called up or down.
	up map[kv.NodeID]bool
}

// heartbeat is a liveness heartbeat, and the gossip that rides on it.
type heartbeat struct {
	liveness.Heartbeat
	wall           int64
	catalogVersion uint64
	system         kv.Route
	mark           upkeep.Mark
	room           room
	age, yourAge   uint64
	pace           transfer.Pace
}

func (m *heartbeat) append(b []byte) []byte {
	b = kv.AppendUint(kv.AppendInt(m.Append(append(b, heartbeatKind)), m.wall), m.catalogVersion)
	b = kv.AppendUint(kv.AppendUint(m.system.Append(b), m.mark.Now), m.mark.Pinned)
	b = kv.AppendUint(kv.AppendUint(kv.AppendUint(b, m.age), m.yourAge), m.pace)
	return kv.AppendUint(kv.AppendInt(kv.AppendInt(b, m.room.disk.Free), m.room.disk.Capacity), m.room.copyRate)
}

func decodeHeartbeat(d *kv.Decoder) heartbeat {
	return heartbeat{
		Heartbeat: liveness.DecodeHeartbeat(d), wall: d.Int(), catalogVersion: d.Uint(), system: d.Route(),
		mark: upkeep.Mark{Now: kv.Revision(d.Uint()), Pinned: kv.Revision(d.Uint())},
		age:  d.Uint(), yourAge: d.Uint(), pace: transfer.Pace(d.Uint()),
		room: room{disk: kv.Disk{Free: d.Int(), Capacity: d.Int()}, copyRate: d.Uint()},
	}
}

func (h *Host) beatNow() { h.gossip.beatAt = 0 }

func (h *Host) beat() {
	g, now := &h.gossip, h.env.Now
	if now < g.beatAt {
		return
	}
	// A little early, so that the interval does not round up to the next tick.
	g.beatAt = now + liveness.Interval(h.env.Settings.Lease) - TickEvery/8
	ping := now >= g.pingAt
	if ping {
		g.pingAt = now + liveness.StallAfter/5
	}
	g.clock.Observe(now, h.Self.ID, h.wall)
	h.renewMark()
	for _, peer := range h.env.Support.Peers() {
		m := heartbeat{
			Heartbeat: h.env.Support.Heartbeat(now, peer), wall: h.wall,
			catalogVersion: h.membership.newest.Version, system: g.system, mark: g.mark, room: h.rooms.of[h.Self.ID],
			age: h.ages.of[h.Self.ID], yourAge: h.ages.of[peer.ID], pace: h.copies.throttle.Pace(),
		}
		if ping || !peer.Up(now) {
			h.Driver.Send(peer.ID, rpc.DataChannel, func(b []byte) []byte { return append(b, pingKind) })
		}
		h.Driver.Send(peer.ID, rpc.BeatChannel, m.append)
	}
}

func (h *Host) takeHeartbeat(peer *liveness.Peer, m heartbeat) {
	if !h.checkAge(peer.ID, m.age, m.yourAge) {
		return
	}
	if answer, ok := h.env.Support.Answer(h.env.Now, peer, m.Heartbeat); ok {
		h.Driver.Send(peer.ID, rpc.BeatChannel, func(b []byte) []byte { return answer.Append(append(b, answerKind)) })
	}
	h.gossip.clock.Observe(h.env.Now, peer.ID, m.wall)
	h.rooms.set(peer.ID, m.room)
	h.copies.throttle.Notice(m.pace, h.copies.involve(peer.ID))
	h.learnSystem(m.system)
	h.learnMark(m.mark)
	if m.catalogVersion < h.membership.catalog.Version {
		h.sendCatalog(peer.ID)
	}
	h.noticeSupport()
}

func (h *Host) sendCatalog(to kv.NodeID) {
	h.Driver.Send(to, rpc.DataChannel, func(b []byte) []byte {
		return kv.AppendBytes(append(b, catalogKind), kv.JSON(h.membership.newest))
	})
}

// learnSystem takes news of the system range's replicas and leader.
func (h *Host) learnSystem(route kv.Route) {
	old := &h.gossip.system
	if route.Epoch > old.Epoch {
		old.Descriptor = route.Descriptor
	}
	if route.Leader != 0 && route.Term > old.Term {
		old.Leader, old.Term = route.Leader, route.Term
		h.stamps.caller.Hurry()
		for _, r := range h.replicas.list {
			r.reported, r.restless = lastReport{}, true // the new leader has heard none
		}
	}
}

func (h *Host) learnMark(mark upkeep.Mark) {
	if mark.Now > h.gossip.mark.Now {
		h.gossip.mark = mark
		h.learnRevision(mark.Now)
	}
}

func (h *Host) learnRevision(r kv.Revision) { h.known.Store(max(h.known.Load(), uint64(r))) }

// logSupport says when a peer that was up goes down, and when it is back.
func (h *Host) logSupport(peer *liveness.Peer) {
	up := peer.Up(h.env.Now)
	was, seen := h.gossip.up[peer.ID]
	if up == was {
		return
	}
	switch h.gossip.up[peer.ID] = up; {
	case h.env.Support.Stopping:
	case !up && peer.Stopping:
		h.Logger.Info("a node has stopped", "peer", peer.ID)
	case !up:
		h.Logger.Warn("lost contact with a node", "peer", peer.ID)
	case seen:
		h.Logger.Info("a node is back", "peer", peer.ID)
	}
}
