package route

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// recorder is Links that notes the writes sent.
type recorder struct{ writes []kv.Request }

func (l *recorder) Send(_ string, request *kv.Request) bool {
	if request.Op.IsWrite() {
		l.writes = append(l.writes, *request)
	}
	return true
}

func (*recorder) Reset(string)         {}
func (*recorder) WakeAt(time.Duration) {}

// crowded returns a router that has been given 40 large puts for one of a node's two ranges.
func crowded() (r *Router, links *recorder, put func(key string)) {
	links = new(recorder)
	r = New(1, []string{"node"}, links)
	r.Learn(&kv.Catalog{Cluster: "name", Version: 1, Nodes: []kv.Node{{ID: 1, Addr: "node"}}})
	r.guide.know(0, 1)
	for _, route := range []kv.Route{routeOf(2, "", "m", 2), routeOf(3, "m", "", 2)} {
		route.Leader = 1
		r.cache.learn(route)
	}
	value := make([]byte, 1<<20)
	put = func(key string) {
		r.Submit(1, &Call{Request: kv.Request{Op: kv.OpPut, Key: pointOf(key).Key, Value: value}, Done: func(*Call) {}})
	}
	for range 40 {
		put("a")
	}
	return r, links, put
}

func TestARefusalHalvesTheWritesOutstandingOnce(t *testing.T) {
	r, links, _ := crowded()
	first := links.writes
	for i, write := range first {
		reply := kv.Reply{ID: write.ID, Attempt: write.Attempt}
		if i < 4 {
			reply.Code = kv.Overloaded
		}
		r.Receive(2, "node", &reply)
	}
	if next := len(links.writes) - len(first); len(first) != 16 || next < 8 || next > 9 {
		t.Errorf("%d writes were sent, and then %d: want 16, and then half as many", len(first), next)
	}
}

func TestAStuckRangeHoldsUpNoOtherRangesWrites(t *testing.T) {
	r, links, put := crowded()
	put("z")
	r.Tick(stuckAfter + 1)
	if n := len(links.writes); n != 17 || links.writes[n-1].Range != 3 {
		t.Errorf("%d writes were sent, the last for range %d", n, links.writes[n-1].Range)
	}
}
