package host

import (
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/internal/transfer"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/rpc"
)

// catchUpPerTick bounds what leaders read of their logs, for followers that are
// behind, in one tick. Raft's own bounds are for each range.
const catchUpPerTick = 8 << 20

// Lane says where a job runs. Jobs on different lanes do not wait for each other.
type Lane uint8

// The lanes. The host has at most one job on each of the first three.
const (
	LogLane Lane = iota
	ApplyLane
	CheckpointLane
	ReadLane
	BackgroundLane
	Lanes
)

// Job is work for outside the loop. What it returns, unless nil, is an event
// for the driver to call on the loop.
type Job func() (done func())

// Driver carries out a host's effects. Its methods do not call the host.
type Driver interface {
	// Send queues the message that encode appends and tails complete. It may drop
	// it, and may keep the tails, but not their list.
	Send(to kv.NodeID, channel rpc.Channel, encode func([]byte) []byte, tails ...[]byte)
	// Run queues a job. Any goroutine may call it.
	Run(Lane, Job)
	// Route sends a request as a client would. Done is an event for the loop.
	Route(request kv.Request, done func(kv.Reply))
	// Perform runs work as a client would, off the loop. Done is an event for the loop.
	Perform(work func(access.Caller), done func())
	// Adopted tells of each catalog that the host starts to use.
	Adopted(*kv.Catalog)
	// Halt tells why the node must stop. The host does nothing more.
	Halt(error)
}

// Config is what a host needs from its driver.
type Config struct {
	Store  *rangestore.Store
	Driver Driver
	// Self is what the node says of itself. Its ID and token come from the store.
	Self kv.Node
	// QueueBytes bounds the memory of calls that have yet to be answered, and
	// again that of entries that have yet to be written or applied.
	QueueBytes int
	Rand       *rand.Rand
	Logger     *slog.Logger
	// Latencies, unless nil, returns all that the driver has timed.
	Latencies func() kv.Latencies
}

// Host is one node of a cluster. Only Intake and Counters may be used off the loop.
type Host struct {
	Config
	Counters Counters

	env               *replica.Env
	wall              int64
	replicas          replicaSet
	disk              disk
	membership        membership
	gossip            gossip
	rooms             rooms
	ages              ages
	mail              mailroom
	stamps            stamper
	system            systemRole
	changes           map[kv.RangeID]*changing
	shadows           []*shadow
	departure         departure
	removals          removals
	feeds             feeds
	expiring          []*expiring
	copies            copies
	activity          activity
	digests           map[kv.DigestID]digest
	tickedAt, sweptAt time.Duration

	halted bool

	// known is a revision that the oracle has issued.
	known atomic.Uint64
	// queuedReads counts the reads on the read lane.
	queuedReads atomic.Int64
}

// Start loads a node that has joined a cluster.
func Start(now time.Duration, config Config) *Host {
	h := &Host{Config: config, changes: map[kv.RangeID]*changing{}, digests: map[kv.DigestID]digest{}, sweptAt: now}
	identity, catalog := beginIncarnation(config.Store)
	h.Self.ID, h.Self.Token = identity.Node, identity.Token
	h.env = &replica.Env{
		Node: identity.Node, Now: now, Rand: config.Rand, Logger: config.Logger,
		Support:       liveness.NewTable(now, identity.Incarnation, identity.Owed),
		LogBudget:     config.QueueBytes,
		StoredEntries: config.Store.Entries,
	}
	h.membership.identity = identity
	h.disk = disk{logBatch: config.Store.NewLogBatch(), applyBatch: config.Store.NewBatch(), checkpointing: busy{since: now}}
	h.mail = mailroom{lastID: uint64(identity.Incarnation) << 40, asked: map[uint64]question{}}
	h.gossip = gossip{up: map[kv.NodeID]bool{}}
	h.rooms, h.ages = rooms{of: map[kv.NodeID]room{}}, loadAges(config.Store)
	h.stamps.caller = oracle.NewCaller(identity.Incarnation)
	h.copies.throttle = transfer.NewThrottle(now)
	h.use(catalog)
	h.loadReplicas()
	return h
}

// Advance begins a round of the loop. The driver reads both clocks after it has
// taken the round's events, so that no event is newer than the time.
func (h *Host) Advance(now time.Duration, wall int64) {
	h.env.Now, h.wall = now, wall
	h.deliverOwnMail()
}

// Flush ends a round, by turning its events into effects. If it returns true,
// the driver runs another round without waiting for an event.
func (h *Host) Flush() (again bool) {
	if h.halted {
		return false
	}
	for {
		h.proposeSystemBatch()
		touched := h.replicas.takeTouched()
		for _, r := range touched {
			h.flushReplica(r)
		}
		h.startReads()
		if h.route(); len(touched) == 0 && !h.replicas.anyTouched() && !h.systemBatchReady() && len(h.env.Reads) == 0 {
			break
		}
	}
	h.callOracle()
	h.startDisk()
	return len(h.mail.own) > 0
}

func (h *Host) flushReplica(r *member) {
	if !r.retired {
		if r.Flush(); r.WantsStamp() {
			h.stamps.want(r)
		}
		if r.Awake() {
			h.replicas.wake(r, r.NextTick())
		}
	}
	if r.ID() == kv.SystemRange {
		h.followSystem(r)
	}
	h.driveChange(r)
	h.settle(r)
	h.workOff(r)
	h.followExpiry(r)
}

// route carries out the replicas' effects that need no disk.
func (h *Host) route() {
	effects := &h.env.Effects
	for i := range effects.Messages {
		h.sendRaft(&effects.Messages[i])
	}
	effects.Messages = emptied(effects.Messages)
	for _, call := range take(&effects.Released) {
		h.dispatch(call)
	}
	for _, call := range take(&effects.Redirects) {
		h.redirect(call)
	}
	for _, need := range take(&effects.Snapshots) {
		h.sendReplica(need)
	}
	for _, doubt := range take(&effects.Doubts) {
		h.sendDoubt(doubtKind, doubt)
	}
	for _, release := range take(&effects.Releases) {
		h.sendDoubt(releaseKind, release)
	}
	for _, need := range take(&effects.ReadIndexes) {
		h.ask(need.Leader, need.Request, func(reply kv.Reply) {
			need.Replica.TakeReadIndex(need.Question, reply)
			h.replicas.touch(h.replicas.of(need.Replica))
		})
	}
}

// take empties a list, and returns what it held.
func take[T any](list *[]T) []T {
	taken := *list
	*list = nil
	return taken
}

// emptied returns a list with its memory kept and its elements let go.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
