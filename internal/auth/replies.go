package auth

import "github.com/rangekv/rangekv/kv"

// Narrow returns a reply without the boundaries of ranges that lie outside a grant,
// since those are users' keys. Each key of the grant is still in the same range's route.
func Narrow(reply kv.Reply, grant *kv.Grant, catalog *kv.Catalog) kv.Reply {
	routes := reply.Routes
	reply.Routes, reply.Resume = nil, ""
	for _, route := range routes {
		id := kv.KeyspaceOf(route.Span.Start)
		if keyspace := ownerOf(id, catalog); id != kv.SystemKeyspace && (keyspace == nil || keyspace.Hidden() || !grant.Reaches(keyspace.Name)) {
			continue
		}
		if route.Span = (kv.Span{Start: clamp(route.Span.Start, grant), End: clamp(route.Span.End, grant)}); !route.Span.Empty() {
			reply.Routes = append(reply.Routes, route)
		}
	}
	return reply
}

// clamp moves a boundary to the nearer end of the grant in its partition, unless it is within it or has no user's key.
func clamp(boundary string, grant *kv.Grant) string {
	low, high := grant.Bounds()
	switch userKey, stem := kv.UserKey(boundary), boundary[:kv.PrefixBytes(boundary)]; {
	case userKey == "" || grant.Shows(userKey):
		return boundary
	case userKey < low:
		return stem + low
	default:
		return stem + high
	}
}

// NarrowCatalog returns what a grant's holder needs of a catalog, and may see. A field is hidden unless it is named here.
func NarrowCatalog(whole *kv.Catalog, grant *kv.Grant) kv.Catalog {
	catalog := kv.Catalog{Cluster: whole.Cluster, Version: whole.Version, Settings: whole.Settings, Protocol: whole.Protocol, Grant: grant}
	for _, n := range whole.Nodes {
		catalog.Nodes = append(catalog.Nodes, kv.Node{ID: n.ID, Addr: n.Addr, Weight: n.Weight, Standing: n.Standing})
	}
	for _, k := range whole.Keyspaces {
		if k.Hidden() || !grant.Reaches(k.Name) {
			continue
		}
		keyspace := kv.Keyspace{KeyspaceSpec: k.KeyspaceSpec, ID: k.ID, UnitWeight: k.UnitWeight, SchemaVersion: k.SchemaVersion, Stripes: k.Stripes}
		for _, x := range k.Indexes {
			if grant.Partial() {
				x = kv.Index{IndexSpec: x.IndexSpec, ID: x.ID, State: x.State}
			}
			keyspace.Indexes = append(keyspace.Indexes, x)
		}
		catalog.Keyspaces = append(catalog.Keyspaces, keyspace)
	}
	return catalog
}
