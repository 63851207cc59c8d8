package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Heat is the part of a cluster's work that falls on a key or a prefix.
type Heat struct {
	Keyspace string
	Key      string
	// Range is the one with the most of it.
	Range kv.RangeID
	// Partition is the bucket or token that has all of it, or nil if none has.
	Partition *int
	Share     float64
	// Rate is about how many requests a second that is.
	Rate float64
}

// smallestHeat is the share below which a sample says little.
const smallestHeat = 0.01

// Hot returns the keys with the most work, most first. With a separator it sums
// by prefix instead: each key up to and including its first separator.
func (a Admin) Hot(ctx context.Context, separator string) ([]Heat, error) {
	catalog, all, err := a.Samples(ctx)
	if err != nil {
		return nil, err
	}
	return SumHeat(catalog, all, separator), nil
}

// Samples returns the requests that the live nodes have sampled, and the catalog to read their keys by.
func (a Admin) Samples(ctx context.Context) (*kv.Catalog, []kv.Sampled, error) {
	overview, err := a.Session.Overview(ctx)
	if err != nil {
		return nil, nil, err
	}
	var all []kv.Sampled
	for _, id := range slices.Sorted(maps.Keys(overview.States)) {
		if overview.States[id] != kv.Live {
			continue
		}
		sampled, err := session.Ask[[]kv.Sampled](ctx, a.Session, kv.Request{Op: kv.OpSamples, Node: id})
		if err != nil {
			return nil, nil, err
		}
		all = append(all, sampled...)
	}
	return &overview.Catalog, all, nil
}

// SumHeat is Hot, of samples that are at hand. It reorders them.
func SumHeat(catalog *kv.Catalog, all []kv.Sampled, separator string) (heats []Heat) {
	total := 0.0
	for _, s := range all {
		total += s.Load.Work
	}
	slices.SortFunc(all, func(a, b kv.Sampled) int { return cmp.Compare(b.Load.Work, a.Load.Work) })
	sums := map[Heat]*Heat{}
	for _, s := range all {
		each := s.Load.Times(1 / float64(max(len(s.Keys), 1)))
		for _, stored := range s.Keys {
			keyspace := catalog.Keyspace(kv.KeyspaceOf(string(stored)))
			if keyspace == nil {
				break
			}
			name := Heat{Keyspace: keyspace.Name, Key: kv.UserKey(string(stored))}
			if before, _, found := strings.Cut(name.Key, separator); found && separator != "" {
				name.Key = before + separator
			}
			if sums[name] == nil {
				sums[name] = &Heat{Keyspace: name.Keyspace, Key: name.Key, Range: s.Range}
				if keyspace.ID.Class().Partitioned() {
					sums[name].Partition = new(kv.PartitionOf(string(stored)))
				}
			} else if p := sums[name].Partition; p != nil && *p != kv.PartitionOf(string(stored)) {
				sums[name].Partition = nil
			}
			sums[name].Share, sums[name].Rate = sums[name].Share+each.Work/total, sums[name].Rate+each.Total()
		}
	}
	for _, heat := range sums {
		if heat.Share >= smallestHeat {
			heats = append(heats, *heat)
		}
	}
	slices.SortFunc(heats, func(a, b Heat) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key)) })
	return heats
}
