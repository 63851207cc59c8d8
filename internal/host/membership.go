package host

import (
	"fmt"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

// The node's own records in the store. Each is JSON.
const (
	identityRecord = "identity"
	catalogRecord  = "catalog"
)

// Identity is who a data directory is.
type Identity struct {
	Token string `json:"token"`
	// Node is zero until the node has joined a cluster.
	Node        kv.NodeID `json:"node"`
	Incarnation uint32    `json:"incarnation"`
	// Owed is how long its promises can outlast its process.
	Owed time.Duration `json:"owed"`
}

// Identify returns a store's identity and, if it has joined a cluster, its
// catalog. A new store takes the given token.
func Identify(store *rangestore.Store, token string) (Identity, *kv.Catalog) {
	view := store.Checkpointed()
	defer view.Close()
	if stored := view.NodeRecord(identityRecord); stored != nil {
		return mustParse[Identity](stored), mustParse[*kv.Catalog](view.NodeRecord(catalogRecord))
	}
	identity := Identity{Token: token}
	storeMembership(store, identity, nil, nil)
	return identity, nil
}

func mustParse[T any](stored []byte) T {
	v, err := kv.ParseJSON[T](stored)
	if err != nil {
		panic(fmt.Sprintf("stored node record: %v", err))
	}
	return v
}

// Join makes a store that has no cluster a member of the catalog's.
func Join(store *rangestore.Store, token string, catalog *kv.Catalog) error {
	self, ok := catalog.NodeWithToken(token)
	if !ok {
		return fmt.Errorf("cluster %s does not list this node", catalog.Cluster)
	}
	storeMembership(store, Identity{Token: token, Node: self.ID}, &kv.Catalog{}, catalog)
	return nil
}

// beginIncarnation counts a start, durably. The identity that it returns has
// what is owed from before.
func beginIncarnation(store *rangestore.Store) (Identity, *kv.Catalog) {
	identity, catalog := Identify(store, "")
	identity.Incarnation++
	stored := identity
	stored.Owed = max(identity.Owed, catalog.Settings.Lease)
	storeMembership(store, stored, catalog, catalog)
	return identity, catalog
}

// storeMembership replaces one catalog with the next, and in the same batch
// creates the node's replicas of the keyspaces that are new in it.
func storeMembership(store *rangestore.Store, identity Identity, old, next *kv.Catalog) (seeded []eval.State) {
	if next != old && next.Protocol != old.Protocol {
		store.SetProtocol(next.Protocol)
	}
	batch := store.NewBatch()
	batch.SetNodeRecord(identityRecord, kv.JSON(identity))
	batch.SetNodeRecord(catalogRecord, kv.JSON(next))
	if next != old {
		for _, keyspace := range next.Keyspaces {
			if old.Keyspace(keyspace.ID) != nil {
				continue
			}
			for _, seed := range keyspace.Seeds {
				if _, ours := seed.ReplicaOn(identity.Node); ours {
					seeded = append(seeded, eval.Create(batch, eval.State{Descriptor: seed}))
				}
			}
		}
	}
	batch.Commit(true)
	return seeded
}

// membership is the node's place in its cluster.
type membership struct {
	identity Identity
	// catalog is in use, and stored. Newest is the newest seen.
	catalog, newest *kv.Catalog
	storing         bool
}

// offerCatalog takes a catalog that has been committed, if it is newer.
func (h *Host) offerCatalog(catalog *kv.Catalog) {
	if catalog.Cluster == h.membership.newest.Cluster && catalog.Version > h.membership.newest.Version &&
		(catalog.Protocol == h.membership.newest.Protocol || h.speaks(catalog.Protocol)) {
		h.membership.newest = catalog
		h.saveMembership()
	}
}

// saveMembership stores the newest catalog before it is used, since a longer
// lease must be known at the next start before any is promised.
func (h *Host) saveMembership() {
	m := &h.membership
	old, next := m.catalog, m.newest
	owed := max(h.env.Support.Owed(h.env.Now), next.Settings.Lease)
	if m.storing || old == next && (owed > next.Settings.Lease || owed >= m.identity.Owed) {
		return
	}
	m.storing, m.identity.Owed = true, owed
	identity := m.identity
	h.Driver.Run(BackgroundLane, func() func() {
		seeded := storeMembership(h.Store, identity, old, next)
		return func() {
			m.storing = false
			h.use(next)
			for _, state := range seeded {
				h.bear(state, state.Descriptor.Replicas[0].Node == h.Self.ID)
			}
			h.saveMembership()
		}
	})
}

func (h *Host) use(catalog *kv.Catalog) {
	if h.membership.catalog == catalog {
		return
	}
	if h.membership.catalog = catalog; h.membership.newest == nil {
		h.membership.newest = catalog
		h.gossip.system.Descriptor = catalog.Keyspaces[0].Seeds[0]
	}
	h.env.Settings, h.env.Support.Lease = &catalog.Settings, catalog.Settings.Lease
	// The directory admits a release by a protocol that it stores just ahead of the catalog.
	h.env.Protocol = max(catalog.Protocol, h.Self.Speaks.Oldest)
	for _, node := range catalog.Nodes {
		switch {
		case node.ID == h.Self.ID:
			h.Self.Standing = node.Standing
		case node.Standing == kv.Removed:
			h.env.Support.Remove(node.ID)
		default:
			h.env.Support.Add(h.env.Now, node.ID)
		}
	}
	for _, r := range h.replicas.list {
		r.restless = true // a setting may concern it
	}
	h.sweptAt = min(h.sweptAt, h.env.Now-sweepEvery)
	h.Driver.Adopted(catalog)
	h.beatNow()
}

// registered reports whether the catalog has the node's present address, locality and protocols.
func (h *Host) registered() bool {
	listed, _ := h.membership.catalog.Node(h.Self.ID)
	return listed == h.Self
}
