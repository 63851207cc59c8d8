package loader

import (
	"context"
	"errors"
	"iter"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rangekv/rangekv/kv"
)

// fake is a cluster of three nodes, whose one keyspace has a boundary at "5", and whose time is 100.
type fake struct {
	keyspace kv.Keyspace
	// before, unless nil, may hold up or refuse a write.
	before func([]kv.Step) error
	// splits counts the orders to split, each of which gets splitCode.
	splits    atomic.Int64
	splitCode kv.Code

	mu     sync.Mutex
	stored map[string]kv.Step
}

func newFake(before func([]kv.Step) error) *fake {
	return &fake{keyspace: *kv.Default, before: before, stored: map[string]kv.Step{}}
}

func (f *fake) Refresh() (*kv.Catalog, error) {
	nodes := []kv.Node{{ID: 1}, {ID: 2}, {ID: 3}}
	return &kv.Catalog{Nodes: nodes, Keyspaces: []kv.Keyspace{f.keyspace}, Settings: kv.DefaultSettings()}, nil
}

func (f *fake) Now() (kv.Revision, error) { return 100, nil }

func (f *fake) RangeEnd(key string) string {
	if boundary := f.keyspace.Key("5"); key < boundary {
		return boundary
	}
	return f.keyspace.ID.Span("", "").End
}

func (f *fake) Do(kv.Request) kv.Reply {
	f.splits.Add(1)
	return kv.Reply{Code: f.splitCode}
}

func (f *fake) Write(t kv.Txn) (kv.Revision, error) {
	if f.before != nil {
		if err := f.before(t.Steps); err != nil {
			return 0, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, step := range t.Steps {
		f.stored[kv.UserKey(step.Key)] = step
	}
	return 1, nil
}

func (f *fake) loader(options Options) *Loader {
	options.Keyspace = kv.DefaultKeyspaceName
	return newLoader(func(context.Context) cluster { return f }, options)
}

// numbered returns n rows whose keys are their lines.
func numbered(n int, value []byte) (rows []kv.Row) {
	for i := range n {
		rows = append(rows, kv.Row{Key: strconv.Itoa(i + 1), Value: value})
	}
	return rows
}

// stream yields some rows and then, if there is an end, the error that it returns.
func stream(rows []kv.Row, end func() error) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
		if end != nil {
			yield(kv.Row{}, end())
		}
	}
}

func has(steps []kv.Step, userKey string) bool {
	return slices.ContainsFunc(steps, func(s kv.Step) bool { return kv.UserKey(s.Key) == userKey })
}

func wantStop(t *testing.T, err error, want Stop) {
	t.Helper()
	if got, ok := errors.AsType[*Stop](err); !ok || *got != want {
		t.Errorf("got %#v, want %#v", err, want)
	}
}

func TestTheLastRowForAKeyWins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	rows, want := make([]kv.Row, 30_000), map[string]string{}
	for i := range rows {
		rows[i] = kv.Row{Key: strconv.Itoa(random.IntN(1 + random.IntN(20_000))), Value: []byte(strconv.Itoa(i))}
		want[rows[i].Key] = string(rows[i].Value)
	}
	var writing sync.Map
	f := newFake(func(steps []kv.Step) error {
		for _, step := range steps {
			if _, busy := writing.LoadOrStore(step.Key, true); busy {
				t.Errorf("two writes of key %s are in flight", kv.UserKey(step.Key))
			}
			defer writing.Delete(step.Key)
		}
		runtime.Gosched()
		return nil
	})
	repeats := NewRepeats()
	defer repeats.Close()
	l := f.loader(Options{Repeats: repeats})
	if err := l.Load(t.Context(), stream(rows, nil)); err != nil {
		t.Fatal(err)
	}
	if !maps.EqualFunc(f.stored, want, func(s kv.Step, value string) bool { return string(s.Value) == value }) {
		t.Error("a key does not have its last value")
	}
	if found, err := repeats.Count(); err != nil || int(found.Rows) != len(rows)-len(want) || int(l.Rows.Load()) != len(rows) {
		t.Errorf("counted %d rows and %+v, %v; want %d with %d keys", l.Rows.Load(), found, err, len(rows), len(want))
	}
}

func TestRowsInFlightAreManyButBounded(t *testing.T) {
	for name, c := range map[string]struct {
		indexes                       []kv.Index
		rows, valueBytes, least, most int
	}{
		"small": {rows: 30_000, valueBytes: 10, least: 4000, most: 16_384},
		"large": {rows: 40, valueBytes: 1 << 20, least: 4, most: 10},
		// Thousands of transactions at once queue for seconds, and time out.
		"indexed": {indexes: []kv.Index{{ID: kv.GlobalIndex.ID(9), State: kv.IndexReady}}, rows: 10_000, valueBytes: 10, least: 256, most: 512},
	} {
		synctest.Test(t, func(t *testing.T) {
			var started atomic.Int64
			answer := make(chan struct{})
			f := newFake(func(steps []kv.Step) error {
				started.Add(int64(len(steps)))
				<-answer
				return nil
			})
			f.keyspace.Indexes = c.indexes
			result := make(chan error)
			go func() {
				result <- f.loader(Options{}).Load(t.Context(), stream(numbered(c.rows, make([]byte, c.valueBytes)), nil))
			}()
			// The first chunks have only what had come by then, so the fullest moment counts.
			peak := 0
			for answered := 0; answered < c.rows; {
				synctest.Wait()
				peak, answered = max(peak, int(started.Load())-answered), int(started.Load())
				released := answer
				answer = make(chan struct{})
				close(released)
			}
			if err := <-result; err != nil || len(f.stored) != c.rows || peak < c.least || peak > c.most {
				t.Errorf("%s: wrote %d rows, up to %d at once, and got %v", name, len(f.stored), peak, err)
			}
		})
	}
}

func TestABatchStaysInOneRange(t *testing.T) {
	f := newFake(nil)
	f.before = func(steps []kv.Step) error {
		if first, last := steps[0].Key, steps[len(steps)-1].Key; last >= f.RangeEnd(first) {
			t.Errorf("a batch goes from %q to %q", first, last)
		}
		return nil
	}
	if err := f.loader(Options{}).Load(t.Context(), stream(numbered(1000, nil), nil)); err != nil {
		t.Fatal(err)
	}
}

func TestABadLineLeavesExactlyTheRowsBeforeIt(t *testing.T) {
	f, bad := newFake(nil), errors.New("bad")
	err := f.loader(Options{}).Load(t.Context(), stream(numbered(9000, nil), func() error { return bad }))
	if wantStop(t, err, Stop{Line: 9001, Err: bad}); len(f.stored) != 9000 {
		t.Errorf("wrote %d rows, want 9000", len(f.stored))
	}
}

func TestARowThatIsRefusedIsFoundInItsBatch(t *testing.T) {
	refusal := kv.Errorf(kv.Duplicate, "taken")
	f := newFake(func(steps []kv.Step) error {
		if has(steps, "40") {
			return kv.Blame(steps, 0, refusal)
		}
		return nil
	})
	l := f.loader(Options{})
	err := l.Load(t.Context(), stream(numbered(40, nil), nil))
	if wantStop(t, err, Stop{Line: 40, Err: refusal, Through: 40}); len(f.stored) != 39 || l.Rows.Load() != 39 {
		t.Errorf("wrote %d rows and counted %d, want 39", len(f.stored), l.Rows.Load())
	}
}

func TestNoKeyIsWrittenBehindAWriteThatMayYetLand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost, answer := kv.Errorf(kv.UnknownOutcome, "no answer"), make(chan struct{})
		f := newFake(func(steps []kv.Step) error {
			if <-answer; has(steps, "7") && steps[0].Value == nil {
				return lost
			}
			return nil
		})
		rows, result := make(chan kv.Row), make(chan error)
		go func() {
			result <- f.loader(Options{}).Load(t.Context(), func(yield func(kv.Row, error) bool) {
				for row := range rows {
					yield(row, nil)
				}
			})
		}()
		for _, row := range []kv.Row{{Key: "1"}, {Key: "7"}, {Key: "8"}, {Key: "7", Value: []byte("again")}} {
			rows <- row
			synctest.Wait()
		}
		close(rows)
		close(answer)
		wantStop(t, <-result, Stop{Line: 2, Err: lost, Through: 3, InDoubt: 1})
		if got := slices.Sorted(maps.Keys(f.stored)); !slices.Equal(got, []string{"1", "8"}) {
			t.Errorf("wrote %q", got)
		}
	})
}

func TestAnInterruptFinishesTheWritesInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer, silence := make(chan struct{}), make(chan error)
		defer close(silence)
		f := newFake(func([]kv.Step) error {
			<-answer
			return nil
		})
		ctx, interrupt := context.WithCancel(t.Context())
		result := make(chan error)
		go func() {
			result <- f.loader(Options{MayBlock: true}).Load(ctx, stream(numbered(3, nil), func() error { return <-silence }))
		}()
		synctest.Wait()
		interrupt()
		synctest.Wait()
		close(answer)
		if wantStop(t, <-result, Stop{Line: 4, Err: kv.ErrInterrupted}); len(f.stored) != 3 {
			t.Errorf("wrote %d rows, want 3", len(f.stored))
		}
	})
}

func TestARowKeepsItsDeadlineUnlessThatHasPassed(t *testing.T) {
	f := newFake(nil)
	l := f.loader(Options{})
	err := l.Load(t.Context(), stream([]kv.Row{{Key: "gone", Expires: 100}, {Key: "brief", Expires: 101}, {Key: "kept"}}, nil))
	if err != nil || l.Rows.Load() != 2 || l.Expired.Load() != 1 || len(f.stored) != 2 ||
		f.stored["brief"].Delta != kv.Until(101) || f.stored["kept"].Delta != 0 {
		t.Errorf("wrote %+v, skipped %d, and got %v", f.stored, l.Expired.Load(), err)
	}
}

func TestALoadThatMayNotSplitGoesOnWithout(t *testing.T) {
	f := newFake(nil)
	f.splitCode = kv.Forbidden
	err := f.loader(Options{}).Load(t.Context(), stream(numbered(1000, make([]byte, 64<<10)), nil))
	if err != nil || len(f.stored) != 1000 || f.splits.Load() != 1 {
		t.Errorf("wrote %d rows, asked for %d splits, and got %v", len(f.stored), f.splits.Load(), err)
	}
}
