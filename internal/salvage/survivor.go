package salvage

import (
	"maps"
	"slices"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

// Directory is a copy of a node's, which Examine may write to.
type Directory struct {
	Path  string
	Store *rangestore.Store
}

// survivor is a node whose directory is at hand.
type survivor struct {
	Directory
	id         kv.NodeID
	catalog    *kv.Catalog
	ages       map[kv.NodeID]uint64
	tombstones map[kv.RangeID]kv.ReplicaID
	replicas   kv.RangeMap[*replica]
	// view is set once nothing more will be written.
	view *rangestore.View
}

// survivors are in the order in which they were given.
type survivors []*survivor

func loadSurvivors(dirs []Directory) (all survivors, _ error) {
	for _, dir := range dirs {
		identity, catalog := host.Identify(dir.Store, "")
		switch twin := all.withID(identity.Node); {
		case catalog == nil:
			return nil, kv.Errorf(kv.Invalid, "%s never joined a cluster: leave it out", dir.Path)
		case len(all) > 0 && catalog.Cluster != all[0].catalog.Cluster:
			return nil, kv.Errorf(kv.Invalid, "%s belongs to cluster %s, and %s to cluster %s: give the directories of one",
				all[0].Path, all[0].catalog.Cluster, dir.Path, catalog.Cluster)
		case twin != nil:
			return nil, kv.Errorf(kv.Invalid, "%s and %s are both node %d: give only the later", twin.Path, dir.Path, twin.id)
		}
		s := &survivor{Directory: dir, id: identity.Node, catalog: catalog, ages: host.Ages(dir.Store)}
		s.loadReplicas()
		all = append(all, s)
	}
	return all, nil
}

// loadReplicas includes those that the node was about to delete, which may be all that is left of their keys.
func (s *survivor) loadReplicas() {
	view := s.Store.Checkpointed()
	defer view.Close()
	hardStates := maps.Collect(view.HardStates())
	s.tombstones = maps.Collect(view.Tombstones())
	for _, state := range eval.LoadStates(view) {
		if id := state.Descriptor.ID; s.tombstones[id] != rangestore.MergedAway {
			s.add(state).loadLog(view, hardStates[id])
		}
	}
}

func (s *survivor) add(state eval.State) *replica {
	r := &replica{on: s, state: state, machine: eval.NewMachine(state), committed: state.Applied}
	s.replicas.Set(state.Descriptor.Span, r)
	return r
}

func (all survivors) withID(id kv.NodeID) *survivor {
	if i := slices.IndexFunc(all, func(s *survivor) bool { return s.id == id }); i >= 0 {
		return all[i]
	}
	return nil
}

// outdated reports whether another survivor has heard from a later state of a directory.
func (all survivors) outdated(s *survivor) bool {
	return slices.ContainsFunc(all, func(other *survivor) bool { return other.ages[s.id] > s.ages[s.id] })
}

// haveQuorum reports whether the survivors could have elected a leader of a
// range, and so have every entry that it committed. One that has had no data
// yet counts, since it has acknowledged nothing. One that has forgotten does not.
func (all survivors) haveQuorum(desc *kv.Descriptor) bool {
	return desc.HasQuorum(func(node kv.NodeID) bool {
		s := all.withID(node)
		member, _ := desc.ReplicaOn(node)
		return s != nil && s.tombstones[desc.ID] < member.ID && !all.outdated(s)
	})
}
