package route

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func routeOf(id kv.RangeID, start, end string, epoch kv.Epoch) kv.Route {
	return kv.Route{ID: id, Span: kv.DefaultKeyspace.Span(start, end), Epoch: epoch}
}

func pointOf(key string) kv.Point { return kv.Point{Key: kv.DefaultKeyspace.Key(key)} }

func TestTheEpochOverAKeyNeverFallsInWhateverOrderRoutesArrive(t *testing.T) {
	routes := []kv.Route{
		routeOf(2, "", "", 1),
		routeOf(2, "", "m", 2), routeOf(3, "m", "", 2),
		routeOf(3, "m", "t", 3), routeOf(4, "t", "", 3),
		routeOf(2, "", "t", 4), // two ranges joined
	}
	r := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		var c cache
		seen := map[string]kv.Epoch{}
		order := r.Perm(len(routes))
		for _, i := range order {
			c.learn(routes[i])
			for _, key := range []string{"a", "m", "t"} {
				var epoch kv.Epoch
				if route := c.find(pointOf(key)); route != nil {
					epoch = route.Epoch
				}
				if epoch < seen[key] {
					t.Fatalf("in the order %v, %q fell from epoch %d to %d", order, key, seen[key], epoch)
				}
				seen[key] = epoch
			}
		}
		if want := (map[string]kv.Epoch{"a": 4, "m": 4, "t": 3}); !maps.Equal(seen, want) {
			t.Fatalf("the order %v ends at %v, want %v", order, seen, want)
		}
	}
}

func TestOnlyNewsOfALeaderReplacesTheCachedOne(t *testing.T) {
	var c cache
	for i, step := range []struct {
		leader kv.NodeID
		term   uint64
		news   bool
		want   kv.NodeID
	}{{1, 6, true, 1}, {1, 6, false, 1}, {2, 7, true, 2}, {1, 6, false, 2}, {0, 0, false, 2}} {
		route := routeOf(2, "", "", 1)
		route.Leader, route.Term = step.leader, step.term
		if news := c.learn(route); news != step.news || c.find(pointOf("a")).Leader != step.want {
			t.Errorf("step %d: news=%v and leader %d, want %+v", i, news, c.find(pointOf("a")).Leader, step)
		}
	}
}
