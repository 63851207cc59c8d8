package split

import (
	"reflect"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func TestTheMiddleHasAKeyOnEachSide(t *testing.T) {
	for _, c := range []struct {
		sizes []int64
		want  string
	}{
		{nil, ""}, {[]int64{100}, ""}, {[]int64{100, 1}, "b"}, {[]int64{1, 100}, "b"},
		{[]int64{10, 10, 10, 10}, "c"}, {[]int64{1, 1, 1, 100}, "d"}, {[]int64{100, 1, 1, 1}, "b"},
	} {
		var total int64
		for _, size := range c.sizes {
			total += size
		}
		got := Middle(func(yield func([]byte, int64) bool) {
			for i, size := range c.sizes {
				if !yield([]byte{'a' + byte(i)}, size) {
					return
				}
			}
		}, total)
		if got != c.want {
			t.Errorf("%v divides at %q, want %q", c.sizes, got, c.want)
		}
	}
}

var parent = kv.Descriptor{ID: 2, Span: kv.Span{Start: "b", End: "y"}, Epoch: 4}

func TestAChangeIgnoresStepsThatDoNotFit(t *testing.T) {
	var c Change
	for _, key := range []string{"a", "b", "y", "z"} {
		if c.Begin(&parent, Plan{Key: key, Child: 3}); c.Phase != None {
			t.Fatalf("%q, which is not strictly inside, was planned", key)
		}
	}
	c.Begin(&parent, Plan{Key: "m", Child: 3})
	c.Begin(&parent, Plan{Key: "n", Child: 4})
	c.Settle()
	if _, ok := c.Publish(parent, 4, kv.Usage{}); ok {
		t.Fatal("a second plan was published")
	}
	c.Publish(parent, 3, kv.Usage{})
	want := []kv.Descriptor{{ID: 2, Span: kv.Span{Start: "b", End: "m"}, Epoch: 5}, {ID: 3, Span: kv.Span{Start: "m", End: "y"}, Epoch: 5}}
	if !reflect.DeepEqual(c.Results, want) {
		t.Errorf("got %#v, want %#v", c.Results, want)
	}
}

func TestADriverRepeatsLostStepsAndIgnoresLateResults(t *testing.T) {
	var d Driver
	var now time.Duration
	settings := kv.Settings{RangeMaxBytes: 10}
	r := Range{Descriptor: new(parent), Usage: kv.Usage{Keys: 2, Bytes: 11}, Change: &Change{}}
	want := func(steps ...Step) {
		t.Helper()
		for _, step := range steps {
			if got := d.Next(now, r, &settings); got != step {
				t.Fatalf("got step %d, want %d", got, step)
			}
		}
	}
	want(FindMiddle, Wait)
	d.FoundMiddle(parent.Epoch-1, "c")
	want(Wait)
	d.FoundMiddle(parent.Epoch, "m")
	want(AllocateID, Wait)
	now += retryAfter
	want(AllocateID)
	d.AllocatedID(parent.Epoch, 3)
	want(ProposePlan)

	r.Change.Begin(r.Descriptor, d.Plan)
	d = Driver{} // another replica leads
	want(MeasureChild)
	d.Measured(parent.Epoch, kv.Usage{})
	want(ProposePublish)
	r.Change.Publish(parent, 3, d.Base)
	r.Descriptor, r.Usage.Keys = new(r.Change.Results[0]), 1
	want(TellDirectory)
	d.Told(parent.Epoch)
	want(Wait)
	d.Told(parent.Epoch + 1)
	want(ProposeSettle)
	r.Change.Settle()
	want(Finish)
}
