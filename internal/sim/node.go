package sim

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/rpc"
)

// epoch is the wall time at which every simulation begins.
var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const usualDiskDelay = 500 * time.Microsecond

// Node is a simulated machine, and the node that runs on it.
type Node struct {
	kv.Node
	// Host and Store are nil while the node is down.
	Host  *host.Host
	Store *rangestore.Store
	// Halted is why it stopped itself, if it has.
	Halted error
	// WallSkew is how far its wall clock is ahead.
	WallSkew time.Duration
	// DiskDelay is the longest that a job on the store usually takes.
	DiskDelay time.Duration

	cluster *Cluster
	disk    *rangestore.MemoryDisk
	clock   clock
	room    kv.Disk
	// failing is the chance that a job on the store ends in an error, which is fatal.
	failing float64
	// gone is set once it has been wiped or decommissioned.
	gone bool
	// process is nil while the node is down.
	process *process
}

// clock is a monotonic clock that may run fast or slow.
type clock struct {
	rate        float64
	since, read time.Duration
}

func (k clock) at(now time.Duration) time.Duration {
	return k.read + time.Duration(float64(now-k.since)*k.rate)
}

// process is one run of a node, and its host's Driver.
type process struct {
	*Node
	inbox        []func()
	roundPending bool
	tickAt       time.Duration
	// paused stops everything. Postponed has what would have happened meanwhile.
	paused    bool
	postponed []func()
	stalled   [host.Lanes]bool
	heldJobs  [host.Lanes][]host.Job
	arrivals  map[stream]*time.Duration
	looks     map[*replica.Replica]look
	relay     *router
}

type stream struct {
	to      kv.NodeID
	channel rpc.Channel
}

func newNode(c *Cluster, member kv.Node, catalog *kv.Catalog) *Node {
	n := &Node{
		Node: member, cluster: c, disk: rangestore.NewMemoryDisk(), DiskDelay: usualDiskDelay,
		clock: clock{rate: 1, read: c.Between(time.Second, time.Hour)},
	}
	n.open()
	host.Identify(n.Store, n.Token)
	c.must(host.Join(n.Store, n.Token, catalog))
	return n
}

func (n *Node) open() {
	var err error
	n.Store, err = rangestore.Open("/data", rangestore.Options{
		Disk: n.disk, CacheBytes: 2 << 20, Speaks: n.Speaks,
		Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(err) },
	})
	n.cluster.must(err)
}

// Up reports whether the node is running, or paused.
func (n *Node) Up() bool { return n.process != nil }

// Start runs the node, unless it is up.
func (n *Node) Start() {
	if n.Up() || n.gone {
		return
	}
	if n.Store == nil {
		n.open()
	}
	c := n.cluster
	p := &process{Node: n, arrivals: map[stream]*time.Duration{}, looks: map[*replica.Replica]look{}}
	n.process, p.relay = p, c.newRouter(n.ID, []string{n.Addr}, p.do)
	n.Host = host.Start(n.clock.at(c.now), host.Config{
		Store: n.Store, Driver: p, Self: n.Node, QueueBytes: 64 << 20,
		Rand: rand.New(rand.NewPCG(c.Rand.Uint64(), 0)), Logger: slog.New(slog.DiscardHandler),
	})
	n.SetDisk(n.room)
	p.post(n.Host.Tick)
}

// SetDisk changes how much room the node is told that it has.
func (n *Node) SetDisk(disk kv.Disk) {
	n.room = disk
	n.post(func() { n.Host.SetDisk(disk) })
}

// Kill ends the process at once. What it has written survives, synced or not.
func (n *Node) Kill() {
	n.interrupt()
	if n.Store != nil {
		n.cluster.must(n.Store.Close())
	}
	n.Host, n.Store, n.process = nil, nil, nil
	for _, r := range n.cluster.routers {
		r.disconnect(n)
	}
}

// LosePower is Kill, but what has not been synced is gone.
func (n *Node) LosePower() {
	disk := n.disk.AfterPowerLoss()
	n.Kill()
	n.disk = disk
}

// Backup returns a way to put the node's directory, while it is down, back as it is now.
func (n *Node) Backup() (restore func()) {
	backup := n.disk.AfterPowerLoss()
	return func() { n.disk = backup }
}

// Destroy is Kill, for good.
func (n *Node) Destroy() {
	n.Kill()
	n.gone = true
}

// Pause stops the process, with its connections open and its clock running.
func (n *Node) Pause() {
	if n.interrupt(); n.Up() {
		n.process.paused = true
	}
}

// Resume undoes Pause.
func (n *Node) Resume() {
	if p := n.process; p != nil {
		postponed := p.postponed
		p.paused, p.postponed = false, nil
		for _, action := range postponed {
			p.do(action)
		}
	}
}

// Stall holds the jobs of one lane until Unstall, or the end of the process.
func (n *Node) Stall(lane host.Lane) {
	if n.Up() {
		n.process.stalled[lane] = true
	}
}

// Unstall lets every lane go on.
func (n *Node) Unstall() {
	if p := n.process; p != nil {
		held := p.heldJobs
		p.stalled, p.heldJobs = [host.Lanes]bool{}, [host.Lanes][]host.Job{}
		for lane, jobs := range held {
			for _, job := range jobs {
				p.Run(host.Lane(lane), job)
			}
		}
	}
}

// SetClockRate makes the monotonic clock run fast or slow from now on.
func (n *Node) SetClockRate(rate float64) {
	n.clock = clock{rate: rate, since: n.cluster.now, read: n.clock.at(n.cluster.now)}
}

// post queues an event for the node's loop, unless it is down.
func (n *Node) post(event func()) {
	p := n.process
	if p == nil {
		return
	}
	if p.inbox = append(p.inbox, event); !p.roundPending {
		p.scheduleRound()
	}
}

// do runs an action of the process, as soon as the process runs.
func (p *process) do(action func()) {
	switch {
	case p.process != p:
	case p.paused:
		p.postponed = append(p.postponed, action)
	default:
		action()
	}
}

func (p *process) after(delay time.Duration, action func()) {
	p.cluster.After(delay, func() { p.do(action) })
}

func (p *process) scheduleRound() {
	p.roundPending = true
	p.after(p.cluster.Between(0, 50*time.Microsecond), func() {
		c, events := p.cluster, p.inbox
		p.inbox, p.roundPending = nil, false
		p.Host.Advance(p.clock.at(c.now), epoch.Add(c.now+p.WallSkew).UnixNano())
		for _, event := range events {
			event()
		}
		if p.Host.Flush() && !p.roundPending {
			p.scheduleRound()
		}
		p.setAlarm()
		c.watchdog.observe(p)
		c.springAmbush(p.Node)
	})
}

// setAlarm has the host ticked when it asks, unless an earlier tick is on its way.
func (p *process) setAlarm() {
	at := p.Host.NextTick()
	if p.tickAt != 0 && p.tickAt <= at {
		return
	}
	p.tickAt = at
	p.after(max(time.Duration(float64(at-p.clock.at(p.cluster.now))/p.clock.rate), 0)+time.Microsecond, func() {
		if p.tickAt == at {
			p.post(func() {
				p.tickAt = 0
				p.Host.Tick()
			})
		}
	})
}

func (p *process) Send(to kv.NodeID, channel rpc.Channel, encode func([]byte) []byte, tails ...[]byte) {
	s := stream{to, channel}
	if p.arrivals[s] == nil {
		p.arrivals[s] = new(time.Duration)
	}
	if int(to) > len(p.cluster.Nodes) {
		return // it has yet to hear that it has joined
	}
	p.cluster.send(Packet{From: p.ID, To: to, Channel: channel, Message: append(encode(nil), slices.Concat(tails...)...)}, p.arrivals[s])
}

// Run does a job at one instant, and tells the loop a little later.
func (p *process) Run(lane host.Lane, job host.Job) {
	p.after(p.cluster.Between(0, p.DiskDelay), func() {
		if p.stalled[lane] {
			p.heldJobs[lane] = append(p.heldJobs[lane], job)
		} else if p.cluster.happens(p.failing) {
			p.failDuring(job)
		} else if done := job(); done != nil {
			p.after(p.cluster.Between(0, p.DiskDelay/4), func() { p.post(done) })
		}
	})
}

// failDuring ends the process at one of a job's commits, as an error from the
// disk does. What had been written by then, but not synced, may survive or not.
func (p *process) failDuring(job host.Job) {
	c := p.cluster
	var remains *rangestore.MemoryDisk
	p.disk.Committed = func() {
		if c.Rand.IntN(2) == 0 {
			if p.disk.Committed = nil; c.Rand.IntN(2) == 0 {
				p.Store.Checkpoint()
			}
			remains = p.disk.AfterPowerLoss()
		}
	}
	job()
	p.disk.Committed = nil
	if p.LosePower(); remains != nil {
		p.disk = remains
	}
	c.After(100*time.Millisecond, p.Start)
}

func (p *process) Route(request kv.Request, done func(kv.Reply)) {
	p.relay.submit(&route.Call{Request: request, Done: func(c *route.Call) {
		p.do(func() { p.post(func() { done(c.Reply) }) })
	}}, 10*time.Second)
}

func (p *process) Perform(work func(access.Caller), done func()) {
	(&Client{Timeout: 10 * time.Second, cluster: p.cluster, router: p.relay}).Spawn(func(c access.Caller) {
		work(c)
		p.post(done)
	})
}

func (p *process) Halt(err error) {
	p.Halted = err
	p.after(0, p.Destroy)
}

func (p *process) Adopted(catalog *kv.Catalog) { p.cluster.stopRemoved(catalog) }

// take is what a client's stream does with a call that has arrived.
func (p *process) take(call *kv.Call) {
	if call.Flags&kv.Forward != 0 {
		p.relay.submit(&route.Call{Request: call.Request, Done: func(c *route.Call) { call.Answer(c.Reply) }}, route.RelayTimeout)
		return
	}
	owner, _ := p.cluster.watchdog.newest.Find(call.Point())
	call.From = checkedCaller{Caller: call.From, node: p.Node, request: &call.Request, owner: owner.ID}
	for _, call := range p.Host.Intake(p.clock.at(p.cluster.now), []*kv.Call{call}) {
		p.post(func() { p.Host.Submit(call) })
	}
}
