package host

import (
	"fmt"
	"time"

	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/internal/transfer"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/rpc"
)

// The first byte of a message between nodes says what follows it.
const (
	heartbeatKind byte = 1 + iota // heartbeat
	answerKind                    // liveness.Answer
	pingKind                      // nothing: it shows that the data channel works
	raftKind                      // replica.Message
	catalogKind                   // kv.Catalog, as JSON
	stampKind                     // oracle.Call
	stampedKind                   // oracle.Call, answered
	requestKind                   // kv.Request
	replyKind                     // kv.Reply
	relayKind                     // origin, destination, message
	chunkKind                     // transfer.Chunk
	chunkAckKind                  // transfer.Ack
	doubtKind                     // range, term: does the receiver still lead it then?
	releaseKind                   // range, term: the sender does not
)

// questionLife is how long the answer to a request is waited for.
const questionLife = 10 * time.Second

// mailroom holds the messages that a node sends itself, and its open questions to others.
type mailroom struct {
	// own are delivered in the next round, which has read the clock again. So a
	// lease is never checked against a time from before the request was made.
	own    [][]byte
	asked  map[uint64]question
	lastID uint64
	// turn rotates the choice of a relay.
	turn  int
	tails [][]byte
}

type question struct {
	at   time.Duration
	take func(kv.Reply)
}

func (m *mailroom) newID() uint64 {
	m.lastID++
	return m.lastID
}

// Receive takes a message from a node that has proved who it is. The message
// must not change afterwards.
func (h *Host) Receive(from kv.NodeID, channel rpc.Channel, message []byte) {
	peer := h.env.Support.Peer(from)
	if peer == nil || h.halted {
		return // it has joined since this node's catalog, or been removed
	}
	if channel == rpc.DataChannel {
		peer.HeardData(h.env.Now)
	}
	h.open(from, message)
}

func (h *Host) deliverOwnMail() {
	for _, message := range take(&h.mail.own) {
		h.open(h.Self.ID, message)
	}
}

func (h *Host) open(from kv.NodeID, message []byte) {
	d := kv.NewDecoder(message)
	kind := byte(d.Uint())
	act := h.decode(from, kind, &d)
	if err := d.Finish(); err != nil {
		h.Logger.Error("dropped a message", "peer", from, "error", fmt.Errorf("kind %d: %w", kind, err))
		return
	}
	act()
}

// decode returns what to do with a message, if it proves well formed.
func (h *Host) decode(from kv.NodeID, kind byte, d *kv.Decoder) (act func()) {
	peer := h.env.Support.Peer(from)
	switch {
	case kind == raftKind:
		m := replica.DecodeMessage(d)
		m.Peer = from
		return func() {
			if r := h.replicaFor(m.Range, kv.ReplicaID(m.Raft.GetTo())); r != nil {
				r.Step(m)
				h.replicas.touch(r)
			}
		}
	case kind == doubtKind || kind == releaseKind:
		doubt := replica.Doubt{Peer: from, Range: kv.RangeID(d.Uint()), Term: d.Uint()}
		return func() { h.takeDoubt(kind, doubt) }
	case kind == stampKind:
		call := oracle.DecodeCall(d)
		return func() { h.issue(from, call) }
	case kind == stampedKind:
		answer := oracle.DecodeCall(d)
		return func() { h.stamped(answer) }
	case kind == pingKind:
		return func() {}
	case kind == heartbeatKind && peer != nil:
		m := decodeHeartbeat(d)
		return func() { h.takeHeartbeat(peer, m) }
	case kind == answerKind && peer != nil:
		answer := liveness.DecodeAnswer(d)
		return func() {
			h.env.Support.Accept(peer, answer)
			h.noticeSupport()
		}
	case kind == catalogKind:
		if catalog, err := kv.ParseJSON[kv.Catalog](d.Bytes()); err == nil {
			return func() { h.offerCatalog(&catalog) }
		}
	case kind == requestKind:
		call := &kv.Call{From: peerCaller{h, from}}
		if d.Request(&call.Request); !call.Op.IsRead() && !call.Op.IsWrite() {
			return func() { h.Submit(call) }
		}
	case kind == replyKind:
		var reply kv.Reply
		d.Reply(&reply)
		return func() { h.answered(reply) }
	case kind == relayKind:
		origin, destination, message := kv.NodeID(d.Uint()), kv.NodeID(d.Uint()), d.Bytes()
		return func() { h.relay(origin, destination, message) }
	case kind == chunkKind:
		chunk := transfer.DecodeChunk(d)
		return func() { h.takeChunk(from, &chunk) }
	case kind == chunkAckKind:
		ack := transfer.DecodeAck(d)
		return func() { h.takeChunkAck(ack) }
	}
	d.Fail()
	return nil
}

// RaftMessage returns the Raft message that a message between nodes holds, if
// it holds one, so that a simulated network can single some out.
func RaftMessage(message []byte) (replica.Message, bool) {
	if message[0] != raftKind {
		return replica.Message{}, false
	}
	d := kv.NewDecoder(message[1:])
	return replica.DecodeMessage(&d), d.Finish() == nil
}

func (h *Host) sendRaft(m *replica.Message) {
	h.mail.tails = m.Data(h.mail.tails)
	h.Driver.Send(m.Peer, rpc.DataChannel, func(b []byte) []byte { return m.Append(append(b, raftKind)) }, h.mail.tails...)
	h.mail.tails = emptied(h.mail.tails)
}

func (h *Host) sendDoubt(kind byte, doubt replica.Doubt) {
	h.post(doubt.Peer, kv.AppendUint(kv.AppendUint([]byte{kind}, doubt.Range), doubt.Term))
}

// takeDoubt takes a doubt or a release. A replica
// that has stopped leading in a term never leads in it again.
func (h *Host) takeDoubt(kind byte, doubt replica.Doubt) {
	switch r := h.replicas.byID[doubt.Range]; {
	case kind == doubtKind && (r == nil || r.Term() != doubt.Term):
		h.sendDoubt(releaseKind, doubt)
	case kind == releaseKind && r != nil:
		r.Release(doubt)
		h.replicas.touch(r)
	}
}

// post sends a message to any node, this one included. If the two cannot talk,
// it goes through a third, so that one cut link keeps no node from the oracle.
func (h *Host) post(to kv.NodeID, message []byte) {
	if to == h.Self.ID {
		h.mail.own = append(h.mail.own, message)
		return
	}
	if !h.env.Support.Peer(to).Up(h.env.Now) {
		peers := h.env.Support.Peers()
		h.mail.turn++
		for i := range peers {
			if via := peers[(h.mail.turn+i)%len(peers)]; via.Up(h.env.Now) {
				h.sendRelayed(via.ID, h.Self.ID, to, message)
				return
			}
		}
	}
	h.Driver.Send(to, rpc.DataChannel, func(b []byte) []byte { return append(b, message...) })
}

func (h *Host) sendRelayed(via, origin, destination kv.NodeID, message []byte) {
	h.Driver.Send(via, rpc.DataChannel, func(b []byte) []byte {
		return kv.AppendBytes(kv.AppendUint(kv.AppendUint(append(b, relayKind), origin), destination), message)
	})
}

func (h *Host) relay(origin, destination kv.NodeID, message []byte) {
	if destination == h.Self.ID {
		h.open(origin, message)
	} else {
		h.sendRelayed(destination, origin, destination, message)
	}
}

// ask sends a node a request, once. Take, unless nil, gets the reply if it is a success.
func (h *Host) ask(to kv.NodeID, request kv.Request, take func(kv.Reply)) {
	if to != 0 {
		h.post(to, h.question(request, take))
	}
}

func (h *Host) question(request kv.Request, take func(kv.Reply)) []byte {
	if request.ID = h.mail.newID(); take != nil {
		h.mail.asked[request.ID] = question{at: h.env.Now, take: take}
	}
	return request.Append([]byte{requestKind})
}

func (h *Host) askSystem(request kv.Request, take func(kv.Reply)) {
	h.ask(h.gossip.system.Leader, request, take)
}

func (h *Host) answered(reply kv.Reply) {
	q, ok := h.mail.asked[reply.ID]
	if delete(h.mail.asked, reply.ID); ok && reply.Code == kv.OK {
		q.take(reply)
	}
}

// peerCaller answers another node's request. Nodes ask each other only what is
// answered on the loop.
type peerCaller struct {
	host *Host
	node kv.NodeID
}

func (c peerCaller) Reply(reply kv.Reply) { c.host.post(c.node, reply.Append([]byte{replyKind})) }

func (peerCaller) Backlogged() bool { return false }
