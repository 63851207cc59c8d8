package sim

import (
	"time"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/rpc"
)

// Network carries messages between nodes. Left alone, it delivers each once and in order.
type Network struct {
	// Loss, Repeats and Strays are the chances that a message is lost, is
	// delivered twice, or is delayed by up to a second and so passed by others.
	Loss, Repeats, Strays float64
	// Intercept, if set, sees each packet first. If it returns true it has
	// taken the packet, which is then lost unless it calls Deliver.
	Intercept func(Packet) bool

	cluster *Cluster
	cut     map[[2]kv.NodeID]bool
}

// Packet is a message on its way from one node to another.
type Packet struct {
	From, To kv.NodeID
	Channel  rpc.Channel
	Message  []byte
}

// Raft returns the Raft message that the packet holds, if it holds one.
func (p Packet) Raft() (replica.Message, bool) { return host.RaftMessage(p.Message) }

// CutOneWay loses all that one node sends another.
func (net *Network) CutOneWay(from, to kv.NodeID) { net.cut[[2]kv.NodeID{from, to}] = true }

// Cut loses all that two nodes send each other.
func (net *Network) Cut(a, b kv.NodeID) {
	net.CutOneWay(a, b)
	net.CutOneWay(b, a)
}

// Isolate cuts a node from every other. Clients still reach it.
func (net *Network) Isolate(id kv.NodeID) {
	for _, other := range net.cluster.Nodes {
		if other.ID != id {
			net.Cut(id, other.ID)
		}
	}
}

// Heal undoes every fault of the network.
func (net *Network) Heal() {
	*net = Network{cluster: net.cluster, cut: map[[2]kv.NodeID]bool{}}
}

// Deliver hands a packet to its node now.
func (net *Network) Deliver(p Packet) {
	n := net.cluster.Node(p.To)
	n.post(func() { n.Host.Receive(p.From, p.Channel, p.Message) })
}

func (net *Network) latency() time.Duration {
	return net.cluster.Between(50*time.Microsecond, 500*time.Microsecond)
}

func (net *Network) happens(chance float64) bool {
	return chance > 0 && net.cluster.Rand.Float64() < chance
}

// send carries a packet. The stream's last arrival keeps its packets in order.
func (net *Network) send(p Packet, lastArrival *time.Duration) {
	c := net.cluster
	c.record(p.Message)
	if net.cut[[2]kv.NodeID{p.From, p.To}] || net.Intercept != nil && net.Intercept(p) || net.happens(net.Loss) {
		return
	}
	deliver := func() { net.Deliver(p) }
	if net.happens(net.Repeats) {
		c.After(c.Between(0, time.Second), deliver)
	}
	if net.happens(net.Strays) {
		c.After(c.Between(0, time.Second), deliver)
		return
	}
	*lastArrival = max(*lastArrival, c.now+net.latency())
	c.After(*lastArrival-c.now, deliver)
}
