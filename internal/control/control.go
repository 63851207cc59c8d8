package control

import (
	"time"

	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// Health returns a node as the leader's own node sees it.
type Health func(kv.Node) rebalance.Node

// Control is the system range's leader for one term.
type Control struct {
	// Oracle may issue revisions while the system range's lease holds.
	Oracle oracle.Oracle

	self   kv.NodeID
	health Health
	// now is the time of the call or tick in hand, and clusterTime that of the last tick.
	now         time.Duration
	clusterTime kv.Revision

	cluster   clusterRecord
	catalog   *kv.Catalog
	directory directory
	pins      pins
	balancer  balancer
	events    []kv.Event
	tendings  map[kv.KeyspaceID]*tending

	// batch gathers changes until TakeBatch, and unapplied counts those taken.
	batch     Batch
	unapplied int
}

// Batch is changes to replicate as one entry, and what waits for them.
type Batch struct {
	Writes []*kv.Request
	// Catalog is as it stands once the batch has applied.
	Catalog *kv.Catalog

	answers []answer
	ceiling kv.Revision
}

type answer struct {
	call  *kv.Call
	reply kv.Reply
}

// New resumes from what the system range holds. If that is nothing, the
// cluster is new, and founding is the catalog that all its nodes began with.
func New(now time.Duration, self kv.NodeID, records Records, founding *kv.Catalog, health Health) *Control {
	c := &Control{
		Oracle: oracle.Resume(records.ceiling), self: self, health: health, now: now, events: records.events,
		cluster: records.cluster, catalog: &records.catalog,
		directory: directory{byID: map[kv.RangeID]*listing{}}, pins: pins{}, balancer: newBalancer(now),
		tendings: map[kv.KeyspaceID]*tending{},
	}
	for _, desc := range records.ranges {
		c.directory.set(&listing{desc: &desc, warmAt: now})
	}
	for _, pin := range records.pins {
		c.pins.renew(now, pin)
	}
	if c.cluster.Cluster == "" {
		c.storeFounding(founding)
	}
	return c
}

// Handle takes a call for the system range. With the lease, and nothing
// unreplicated that the answer could reveal, it is answered at once.
func (c *Control) Handle(now time.Duration, call *kv.Call, leased bool) {
	c.now = now
	reply, err := c.serve(call)
	if err != nil {
		reply = kv.Failure(err)
	}
	if leased && c.unapplied == 0 && len(c.batch.Writes) == 0 || call.Op == kv.OpReport {
		call.Answer(reply)
		return
	}
	c.batch.answers = append(c.batch.answers, answer{call: call, reply: reply})
}

func (c *Control) serve(call *kv.Call) (kv.Reply, error) {
	switch call.Op {
	case kv.OpLookup:
		return c.directory.lookup(call.Point())
	case kv.OpOverview:
		return c.overview(), nil
	case kv.OpRegister:
		return withBody(call, c.register)
	case kv.OpCreateKeyspace:
		return withBody(call, c.createKeyspace)
	case kv.OpDropKeyspace:
		return withBody(call, c.dropKeyspace)
	case kv.OpAlterKeyspace:
		return withBody(call, c.alterKeyspace)
	case kv.OpPlace:
		return withBody(call, c.place)
	case kv.OpCreateIndex:
		return withBody(call, c.createIndex)
	case kv.OpDropIndex:
		return withBody(call, c.dropIndex)
	case kv.OpTended:
		return withBody(call, c.tended)
	case kv.OpAllowStripes:
		return kv.Reply{}, c.allowStripes(call.Key, call.Limit)
	case kv.OpConfigure:
		return withBody(call, c.configure)
	case kv.OpCreateToken:
		return withBody(call, c.createToken)
	case kv.OpRevokeToken:
		return withBody(call, c.revokeToken)
	case kv.OpAllocate:
		return c.allocate(call.Key, call.Limit), nil
	case kv.OpAudit:
		return withBody(call, c.directory.audit)
	case kv.OpDecommission:
		return withBody(call, c.decommission)
	case kv.OpEvents:
		return kv.Reply{Value: kv.JSON(c.events)}, nil
	case kv.OpView:
		return kv.Reply{Value: kv.JSON(c.view())}, nil
	case kv.OpPublish:
		return withBody(call, c.publish)
	case kv.OpReport:
		return withBody(call, c.report)
	case kv.OpDepart:
		return c.depart(call.Node), nil
	case kv.OpPin:
		return withBody(call, c.pin)
	default:
		return kv.Reply{}, kv.Errorf(kv.Invalid, "unknown operation %d", call.Op)
	}
}

func withBody[T any](call *kv.Call, serve func(T) (kv.Reply, error)) (kv.Reply, error) {
	body, err := kv.ParseJSON[T](call.Value)
	if err != nil {
		return kv.Reply{}, err
	}
	return serve(body)
}

// RenewCeiling replicates a higher ceiling for the oracle, if it is time to.
func (c *Control) RenewCeiling(clusterTime kv.Revision) {
	c.clusterTime = clusterTime
	if ceiling, due := c.Oracle.Renewal(clusterTime); due {
		c.put(ceilingKey, ceiling)
		c.batch.ceiling = ceiling
	}
}

// HasBatch reports whether there is anything to propose.
func (c *Control) HasBatch() bool { return len(c.batch.Writes) > 0 || len(c.batch.answers) > 0 }

// TakeBatch returns what is to be proposed next. Finish must follow.
func (c *Control) TakeBatch() *Batch {
	batch := c.batch
	batch.Catalog, c.batch = c.catalog, Batch{}
	c.unapplied++
	return &batch
}

// Finish answers a batch's calls, once it has applied or the term has ended.
func (c *Control) Finish(batch *Batch, applied bool) {
	c.unapplied--
	if applied {
		c.Oracle.Raise(batch.ceiling)
	}
	for _, a := range batch.answers {
		if applied {
			a.call.Answer(a.reply)
		} else {
			a.call.Fail(kv.Errorf(kv.UnknownOutcome, "the system range changed its leader"))
		}
	}
}
