package route

import "github.com/rangekv/rangekv/kv"

// cache holds the newest route known for each key. When a newer route covers
// part of an older one, the older keeps the rest, so that the epoch over a key
// never falls.
type cache struct {
	routes kv.RangeMap[*kv.Route]
}

func (c *cache) find(p kv.Point) *kv.Route {
	route, _ := c.routes.Find(p)
	return route
}

// learn takes what is newer in a route, and reports whether anything was.
func (c *cache) learn(route kv.Route) bool {
	for _, old := range c.routes.Overlapping(route.Span) {
		if old.Epoch > route.Epoch {
			return false
		}
		if old.ID != route.ID || old.Epoch != route.Epoch {
			continue
		}
		if route.Leader == 0 || route.Leader == old.Leader && route.Term <= old.Term || route.Term < old.Term {
			return false
		}
		old.Leader, old.Term = route.Leader, route.Term
		return true
	}
	c.routes.Set(route.Span, &route)
	return true
}
