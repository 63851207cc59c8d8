package control

import (
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// inbox keeps the replies to one call.
type inbox []kv.Reply

func (in *inbox) Reply(reply kv.Reply) { *in = append(*in, reply) }
func (*inbox) Backlogged() bool        { return false }

func founded(t *testing.T) *Control {
	t.Helper()
	catalog, err := Found("test", []kv.Node{{Token: "first", Addr: "one", Weight: 1}}, kv.InitSpec{Replicas: 1})
	if err != nil {
		t.Fatal(err)
	}
	c := New(0, 1, Records{}, catalog, func(n kv.Node) rebalance.Node { return rebalance.Node{Node: n, State: kv.Live} })
	c.Finish(c.TakeBatch(), true)
	return c
}

func (c *Control) start(op kv.Op, body any, leased bool) *inbox {
	in := new(inbox)
	c.Handle(0, &kv.Call{Op: op, Key: kv.DefaultKeyspace.Key(""), Value: kv.JSON(body), From: in}, leased)
	return in
}

func (c *Control) replicate(op kv.Op, body any) kv.Reply {
	in := c.start(op, body, true)
	c.Finish(c.TakeBatch(), true)
	return (*in)[0]
}

func TestNothingIsRevealedBeforeItIsReplicated(t *testing.T) {
	c := founded(t)
	if len(*c.start(kv.OpOverview, nil, true)) != 1 {
		t.Error("a read under the lease had to wait")
	}
	unleased := c.start(kv.OpOverview, nil, false)
	change := c.start(kv.OpConfigure, kv.Setting{Name: "history", Value: "1h"}, true)
	batch := c.TakeBatch()
	read := c.start(kv.OpOverview, nil, true)
	if len(*unleased)+len(*change)+len(*read) > 0 {
		t.Fatalf("answered early: %v, %v, %v", *unleased, *change, *read)
	}
	if c.Finish(batch, false); (*change)[0].Code != kv.UnknownOutcome {
		t.Errorf("a change in a term that ended got %v", (*change)[0].Code)
	}
}

func TestTheOracleWaitsForItsCeilingToBeReplicated(t *testing.T) {
	c, now := founded(t), kv.Revision(time.Hour)
	c.RenewCeiling(now)
	batch := c.TakeBatch()
	_, before := c.Oracle.Issue(now, 1)
	c.Finish(batch, true)
	if _, after := c.Oracle.Issue(now, 1); before || !after {
		t.Errorf("it issued before=%v and after=%v", before, after)
	}
}

func TestTheDirectoryTakesAChangeWholeAndNeverAnOlderOne(t *testing.T) {
	c := founded(t)
	desc := func(id kv.RangeID, start, end string, epoch kv.Epoch) kv.Descriptor {
		return kv.Descriptor{ID: id, Span: kv.DefaultKeyspace.Span(start, end), Epoch: epoch}
	}
	first := []kv.Descriptor{desc(2, "", "m", 2), desc(3, "m", "", 2)}
	second := []kv.Descriptor{desc(3, "m", "t", 3), desc(4, "t", "", 3)}
	for i, step := range []struct {
		results []kv.Descriptor
		code    kv.Code
		ranges  int
	}{
		{nil, kv.Invalid, 1},
		{second, kv.Invalid, 1},
		{[]kv.Descriptor{first[0], second[1]}, kv.Invalid, 1},
		{first, kv.OK, 2}, {second, kv.OK, 3}, {first, kv.OK, 3},
	} {
		code := c.replicate(kv.OpPublish, kv.Publication{Kind: kv.Splitting, Results: step.results, Bytes: make([]int64, len(step.results))}).Code
		if routes := c.replicate(kv.OpLookup, nil).Routes; code != step.code || len(routes) != step.ranges {
			t.Errorf("step %d: got %v and %v, want %v and %d ranges", i, code, routes, step.code, step.ranges)
		}
	}
}

func TestANodeIsKnownByItsTokenAndNotItsAddress(t *testing.T) {
	c := founded(t)
	wiped := kv.Node{ID: 1, Token: "second", Addr: "one", Weight: 1}
	c.replicate(kv.OpRegister, wiped)
	c.replicate(kv.OpRegister, wiped)
	catalog, err := kv.ParseJSON[kv.Catalog](c.replicate(kv.OpRegister, kv.Node{Token: "first", Addr: "moved", Weight: 1}).Value)
	want := []kv.Node{{ID: 1, Token: "first", Addr: "moved", Weight: 1}, {ID: 2, Token: "second", Addr: "one", Weight: 1}}
	if !slices.Equal(catalog.Nodes, want) {
		t.Errorf("got %v and %v, want %v", catalog.Nodes, err, want)
	}
}

func TestAReportThatComesLateDoesNotReplaceANewerOne(t *testing.T) {
	c := founded(t)
	route := (*c.start(kv.OpLookup, nil, true))[0].Routes[0]
	for _, step := range []struct {
		term        uint64
		at          time.Duration
		state, want kv.RangeState
	}{
		{1, 9, kv.Active, kv.Active},
		{1, 8, kv.Splitting, kv.Active},
		{2, 1, kv.Moving, kv.Moving}, // by another leader's clock
	} {
		c.start(kv.OpReport, kv.Report{Node: 1, At: step.at, Ranges: []kv.RangeReport{{ID: route.ID, Epoch: route.Epoch, Term: step.term, State: step.state}}}, true)
		if got := c.directory.byID[route.ID].last.State; got != step.want {
			t.Errorf("after %+v, the range is %v", step, got)
		}
	}
}
