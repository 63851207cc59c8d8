package access

import (
	"cmp"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// Driver carries one caller's requests through a router. A request that it gives
// up on, as it does all once the caller has gone, has a reply that says so.
type Driver interface {
	Do(kv.Request) kv.Reply
	// Begin is Do, but waits only when the result is called, as it must be once.
	// If the reply is not wanted then, it gives the request up.
	Begin(kv.Request) func(wanted bool) kv.Reply
	// Ask sends a round of a route.Procedure.
	Ask([]kv.Request) []kv.Reply
	// Later drives a procedure in the background.
	Later(route.Procedure)
	// Repeat drives a new procedure in the background after each period, at most some times, until stop.
	Repeat(period time.Duration, times int, next func() route.Procedure) (stop func())
	// Hold gives a pin an ID, and renews it until release.
	Hold(kv.Pin) (release func())
	// Pause waits, and reports whether the caller is still there.
	Pause(time.Duration) bool

	// Catalog, Learn and RangeEnd are the router's.
	Catalog() *kv.Catalog
	Learn(*kv.Catalog)
	RangeEnd(key string) string
	NewID() kv.TxnID
	Counters() *Counters
}

// Caller does users' operations. They name keyspaces, of which "" is the default one.
type Caller struct {
	Driver
	// Grant, unless nil, limits a caller that a node acts for.
	Grant *kv.Grant
	// HasToken is set in a client that has one, and must learn any limits of it from the catalog.
	HasToken bool
}

// limits returns the caller's grant, or nil. A client checks its own only to fail early.
func (c Caller) limits() *kv.Grant {
	if c.HasToken && c.Catalog() != nil {
		return c.Catalog().Grant
	}
	return c.Grant
}

// Perform drives a procedure until it has no more to ask.
func (c Caller) Perform(p route.Procedure) {
	for round := p.Next(); len(round) > 0; round = p.Next() {
		p.Accept(c.Ask(round))
	}
}

// Now returns a revision above that of every write that finished before the call.
func (c Caller) Now() (kv.Revision, error) {
	reply := c.Do(kv.Request{Op: kv.OpNow})
	return reply.Revision, reply.Err()
}

// Pin keeps a recent revision readable until release, or for a caller with limits at most until it is kv.MaxPinAge old.
func (c Caller) Pin(revision kv.Revision) (release func()) {
	return c.Hold(kv.Pin{Revision: revision, Limited: c.Grant != nil})
}

// Overview returns the present catalog, which the caller learns, and the health of its nodes.
func (c Caller) Overview() (*kv.Overview, error) {
	reply := c.Do(kv.Request{Op: kv.OpOverview})
	if reply.Code != kv.OK {
		return nil, reply.Err()
	}
	overview, err := kv.ParseJSON[kv.Overview](reply.Value)
	if err != nil {
		return nil, err
	}
	c.Learn(&overview.Catalog)
	return &overview, nil
}

// Refresh returns the present catalog.
func (c Caller) Refresh() (*kv.Catalog, error) {
	overview, err := c.Overview()
	if err != nil {
		return nil, err
	}
	return &overview.Catalog, nil
}

// Keyspace returns a keyspace as it was last seen.
func (c Caller) Keyspace(name string) (*kv.Keyspace, error) {
	name = cmp.Or(name, kv.DefaultKeyspaceName)
	if err := c.limits().CheckKeyspace(name); err != nil {
		return nil, err
	}
	if catalog := c.Catalog(); catalog != nil {
		if keyspace, err := catalog.KeyspaceNamed(name); err == nil {
			return keyspace, nil
		}
	} else if name == kv.DefaultKeyspaceName && !c.HasToken {
		return kv.Default, nil
	}
	return c.freshKeyspace(name)
}

func (c Caller) freshKeyspace(name string) (*kv.Keyspace, error) {
	name = cmp.Or(name, kv.DefaultKeyspaceName)
	if err := c.limits().CheckKeyspace(name); err != nil {
		return nil, err
	}
	catalog, err := c.Refresh()
	if err != nil {
		return nil, err
	}
	return catalog.KeyspaceNamed(name)
}

// keyspaceOf returns the keyspace of a stored key as it was last seen, or nil.
func (c Caller) keyspaceOf(key string) *kv.Keyspace {
	if catalog := c.Catalog(); catalog != nil {
		return catalog.Keyspace(kv.KeyspaceOf(key))
	}
	return nil
}

// outdated reports whether a failure with no effect may have come of the catalog
// that was used, and there is now a newer one to try again with. If that
// cannot be found out, the failure is not to be trusted, and the reason replaces it.
func (c Caller) outdated(used *kv.Catalog, err *error) bool {
	if code := kv.CodeOf(*err); code != kv.NoKeyspace && code != kv.TooWide && code != kv.NoIndex {
		return false
	}
	fresh, failure := c.Refresh()
	*err = cmp.Or(failure, *err)
	return failure == nil && (used == nil || fresh.Version > used.Version)
}

// fanout returns how many partitions a region touches, unless that is over the keyspace's budget.
func (c Caller) fanout(keyspace *kv.Keyspace, region kv.Region) (int, error) {
	if region.Sieve == nil {
		return 1, nil
	}
	partitions := c.Catalog().Fanout(keyspace, region)
	return partitions, keyspace.CheckFanout(partitions, true)
}
