package control

import (
	"cmp"
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// tendEvery separates two rounds of work on a keyspace.
	tendEvery = 50 * time.Millisecond
	// A scrub reads a whole index. The next waits for scrubRest times as long as
	// that took, and for scrubEvery or, if that is shorter, the history.
	scrubRest  = 10
	scrubEvery = time.Minute
)

// tending is the work on one keyspace in this term.
type tending struct {
	running bool
	// nextAt and scrubAt are the soonest for any more, and for a scrub.
	beganAt, nextAt, scrubAt time.Duration
	// orphaned is the last revision at which its ranges say that rows left their entries.
	orphaned kv.Revision
}

func (c *Control) tendingOf(id kv.KeyspaceID) *tending {
	if c.tendings[id] == nil {
		c.tendings[id] = new(tending)
	}
	return c.tendings[id]
}

// Chore is work on a keyspace, for access.Caller.Tend. Done must follow.
type Chore struct {
	Keyspace kv.KeyspaceID
	Scrub    bool
}

// Chores returns the work that is due.
func (c *Control) Chores(now time.Duration) (chores []Chore) {
	for i := range c.catalog.Keyspaces {
		keyspace := &c.catalog.Keyspaces[i]
		if len(keyspace.Indexes) == 0 && !keyspace.Dropped {
			continue
		}
		t := c.tendingOf(keyspace.ID)
		scrub := now >= t.scrubAt && slices.ContainsFunc(keyspace.Indexes, func(x kv.Index) bool {
			return !x.Local && x.State == kv.IndexReady && x.NeedsScrub(t.orphaned)
		})
		if !t.running && now >= t.nextAt && (scrub || keyspace.Unsettled()) {
			t.running, t.beganAt, chores = true, now, append(chores, Chore{Keyspace: keyspace.ID, Scrub: scrub})
		}
	}
	return chores
}

// Done takes a chore that has ended, well or not.
func (c *Control) Done(now time.Duration, chore Chore) {
	t := c.tendingOf(chore.Keyspace)
	if t.running, t.nextAt = false, now+tendEvery; chore.Scrub {
		t.scrubAt = now + max(scrubRest*(now-t.beganAt), min(scrubEvery, c.catalog.Settings.History))
	}
}

func (c *Control) noteOrphans(key string, revision kv.Revision) {
	if revision != 0 {
		t := c.tendingOf(kv.KeyspaceOf(key))
		t.orphaned = max(t.orphaned, revision)
	}
}

func (c *Control) createIndex(spec kv.IndexSpec) (kv.Reply, error) {
	keyspace, err := c.userKeyspace(spec.Keyspace)
	if err = cmp.Or(spec.Check(), err); err != nil {
		return kv.Reply{}, err
	}
	switch old, missing := keyspace.Index(spec.Name); {
	case missing == nil && old.State == kv.IndexDropping:
		return kv.Reply{}, kv.Errorf(kv.Unavailable, "the index %s is still being dropped", spec.Name)
	case missing == nil && old.IndexSpec != spec:
		return kv.Reply{}, kv.Errorf(kv.Invalid, "the index %s exists with other options: drop it first", spec.Name)
	case missing == nil:
		return kv.Reply{}, nil
	case len(keyspace.Indexes) == kv.MaxIndexes:
		return kv.Reply{}, kv.Errorf(kv.Invalid, "the keyspace %s has %d indexes, which is the limit", keyspace.Name, kv.MaxIndexes)
	}
	class := kv.GlobalIndex
	if spec.Local {
		class = kv.LocalIndex
	}
	id, err := c.nextID(class)
	if err == nil && !spec.Local {
		entries := kv.KeyspaceSpec{Name: keyspace.Name + "/index/" + spec.Name, Scheme: kv.RangeScheme}
		err = c.addKeyspace(kv.Keyspace{KeyspaceSpec: entries, ID: id, Parent: keyspace.ID})
	}
	if err != nil {
		return kv.Reply{}, err
	}
	c.cluster.LastKeyspace = id.Serial()
	c.editKeyspace(keyspace.ID, func(k *kv.Keyspace) {
		k.Indexes, k.SchemaVersion = append(k.Indexes, kv.Index{IndexSpec: spec, ID: id, State: kv.IndexBuilding}), k.SchemaVersion+1
	})
	c.event("index", 0, byOperator, "the index %s of %s is being built", spec.Name, keyspace.Name)
	return kv.Reply{Number: 1}, nil
}

func (c *Control) dropIndex(spec kv.IndexSpec) (kv.Reply, error) {
	keyspace, err := c.userKeyspace(spec.Keyspace)
	if err != nil {
		return kv.Reply{}, err
	}
	// If there is none, this may be a retry.
	if x, missing := keyspace.Index(spec.Name); missing == nil && x.State != kv.IndexDropping {
		next := *x
		next.State = kv.IndexDropping
		if x.State == kv.IndexFailed {
			next.State = ""
		}
		c.setIndex(keyspace.ID, next)
		c.event("index", 0, byOperator, "dropped the index %s of %s", spec.Name, keyspace.Name)
	}
	return kv.Reply{}, nil
}

// setIndex replaces an index or, if it has no state, removes it.
func (c *Control) setIndex(id kv.KeyspaceID, x kv.Index) {
	c.editKeyspace(id, func(k *kv.Keyspace) {
		i := slices.IndexFunc(k.Indexes, func(old kv.Index) bool { return old.ID == x.ID })
		if k.Indexes[i].Wanted() != x.Wanted() {
			k.SchemaVersion++
		}
		if k.Indexes[i] = x; x.State == "" {
			k.Indexes = slices.Delete(k.Indexes, i, i+1)
		}
	})
	if x.State == "" || x.State == kv.IndexFailed {
		c.removeKeyspace(x.ID)
	}
}

func (c *Control) tended(t kv.Tending) (kv.Reply, error) {
	keyspace := c.catalog.Keyspace(t.Keyspace)
	if keyspace == nil {
		return kv.Reply{}, nil
	}
	if keyspace.Dropped && t.Index.ID == 0 {
		for _, k := range c.catalog.Keyspaces {
			if k.ID == t.Keyspace || k.Parent == t.Keyspace {
				c.removeKeyspace(k.ID)
			}
		}
	}
	if slices.ContainsFunc(keyspace.Indexes, func(x kv.Index) bool { return x.ID == t.Index.ID && x.State == t.From }) {
		switch c.setIndex(t.Keyspace, t.Index); {
		case t.From == kv.IndexBuilding && t.Index.State == kv.IndexReady:
			c.event("index", 0, "it has been built", "the index %s of %s is ready", t.Index.Name, keyspace.Name)
		case t.Index.State == kv.IndexFailed:
			c.event("index", 0, t.Index.Failure, "the index %s of %s could not be built", t.Index.Name, keyspace.Name)
		}
	}
	return kv.Reply{}, nil
}
