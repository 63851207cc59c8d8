package backup

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

// portableSettings are about the data. The rest are about the machines, which a restore may find quite different.
var portableSettings = []string{"history", "range.busy_rate", "range.cool_after", "range.max_bytes"}

// wholeCatalog refuses a token with limits, which is shown only part of the cluster.
func wholeCatalog(caller access.Caller) (*kv.Catalog, error) {
	catalog, err := caller.Refresh()
	if err == nil && catalog.Grant != nil {
		return nil, catalog.Grant.Refuse("back up or restore, which takes the role admin over the whole cluster")
	}
	return catalog, err
}

// snapshot returns a revision, and a catalog whose keyspaces and indexes are those of that revision.
func snapshot(caller access.Caller) (*kv.Catalog, kv.Revision, error) {
	before, err := wholeCatalog(caller)
	for err == nil {
		var at kv.Revision
		var after *kv.Catalog
		if at, err = caller.Now(); err != nil {
			break
		}
		if after, err = caller.Refresh(); err == nil && reflect.DeepEqual(shapeOf(before), shapeOf(after)) {
			return after, at, nil
		}
		before = after
	}
	return nil, 0, err
}

// shapeOf returns what a backup keeps of each keyspace that users can name. An index that is not ready is left out.
func shapeOf(catalog *kv.Catalog) map[kv.KeyspaceID]*Keyspace {
	shape := map[kv.KeyspaceID]*Keyspace{}
	for _, keyspace := range catalog.Keyspaces {
		if keyspace.Hidden() {
			continue
		}
		kept := &Keyspace{KeyspaceSpec: keyspace.KeyspaceSpec, ID: keyspace.ID, Placements: keyspace.Placements}
		for _, index := range keyspace.Indexes {
			if index.State == kv.IndexReady {
				kept.Indexes = append(kept.Indexes, index.IndexSpec)
			}
		}
		shape[keyspace.ID] = kept
	}
	return shape
}

// describe returns the header of a backup, but for its place in a directory.
func describe(catalog *kv.Catalog, at kv.Revision, routes []kv.Route) Header {
	header, shape := Header{Cluster: catalog.Cluster, Revision: at}, shapeOf(catalog)
	for _, setting := range catalog.Settings.List() {
		if slices.Contains(portableSettings, setting.Name) {
			header.Settings = append(header.Settings, kv.Setting{Name: setting.Name, Value: setting.Value})
		}
	}
	for _, route := range routes {
		if keyspace, key := shape[kv.KeyspaceOf(route.Span.Start)], kv.UserKey(route.Span.Start); keyspace != nil && route.Manual && key != "" {
			keyspace.Boundaries = append(keyspace.Boundaries, kv.Key(key))
		}
	}
	for _, keyspace := range shape {
		header.Keyspaces = append(header.Keyspaces, *keyspace)
	}
	slices.SortFunc(header.Keyspaces, func(a, b Keyspace) int { return cmp.Compare(a.Name, b.Name) })
	return header
}
