package route

import (
	"fmt"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

// The walk over real pages and moving boundaries is tested with package eval, which makes them.

func TestAWalkerTakesARevisionOnlyIfOnePageFallsShort(t *testing.T) {
	span, middle := kv.DefaultKeyspace.Span("a", "z"), kv.DefaultKeyspace.Key("m")
	page := func(rows int64, resume string) kv.Reply {
		return kv.Reply{Number: rows, Resume: resume, Value: []byte("p")}
	}
	for name, c := range map[string]struct {
		scan    Scan
		replies []kv.Reply
		want    string
	}{
		"one page":         {Scan{Span: span}, []kv.Reply{page(3, span.End)}, "a-z@0 p "},
		"a limit is met":   {Scan{Span: span, Limit: 3}, []kv.Reply{page(3, middle)}, "a-z@0 p "},
		"a given revision": {Scan{Span: span, At: 5}, []kv.Reply{page(0, middle), page(1, span.End)}, "a-z@5 p m-z@5 p "},
		"two pages in reverse": {
			Scan{Span: span, Reverse: true}, []kv.Reply{page(1, middle), {Revision: 9}, page(1, middle), page(1, span.Start)},
			"a-z@0  now a-z@9 p a-m@9 p ",
		},
	} {
		walker, got := NewWalker(c.scan), ""
		for _, reply := range c.replies {
			request, _ := walker.Next()
			if rows := walker.Accept(&reply); request.Op == kv.OpNow {
				got += "now "
			} else {
				got += fmt.Sprintf("%s-%s@%d %s ", kv.UserKey(request.Key), kv.UserKey(request.End), request.Revision, rows)
			}
		}
		if _, more := walker.Next(); more || got != c.want {
			t.Errorf("%s: got %q and more=%v, want %q", name, got, more, c.want)
		}
	}
}
