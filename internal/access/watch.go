package access

import (
	"iter"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// watchPause keeps a watch whose requests fail at once from spinning.
const watchPause = 10 * time.Millisecond

// Watch yields the changes of some keys after a revision or, with zero, from now.
// It yields a batch, perhaps empty, as soon as it has begun, and then at least
// about once a second. It ends after the first error. Outages are none: it waits them out.
func (c Caller) Watch(name string, keys kv.Selection, after kv.Revision) iter.Seq2[watch.Batch, error] {
	return func(yield func(watch.Batch, error) bool) {
		if err := c.watch(name, keys, after, func(batch watch.Batch) bool { return yield(batch, nil) }); err != nil {
			yield(watch.Batch{}, err)
		}
	}
}

func (c Caller) watch(name string, keys kv.Selection, after kv.Revision, yield func(watch.Batch) bool) error {
	start, end, err := keys.Bounds()
	if err != nil {
		return err
	}
	// This comes before the catalog, which then has any counter that was striped by the time that the watch begins.
	now, err := c.Now()
	if err != nil {
		return err
	}
	keyspace, err := c.freshKeyspace(name)
	if err != nil {
		return err
	}
	if _, err := c.admitSpan(keyspace, keyspace.Region(start, end)); err != nil {
		return err
	}
	if c.delegates() {
		return c.delegateWatch(&errand{kind: watchErrand, keyspace: keyspace.Name, start: start, end: end, scan: route.Scan{At: after}}, yield)
	}
	begun := after == 0
	if begun {
		if after = now; !yield(watch.Batch{Through: now}) {
			return nil
		}
	}
	f := follower{Caller: c, keyspace: keyspace.ID, regions: []kv.Region{keyspace.Region(start, end)}, after: after}
	for f.follow(keyspace.Stripes); ; {
		batch, err := f.next()
		switch code := kv.CodeOf(err); {
		case err == nil:
			if begun = true; !yield(batch) {
				return nil
			}
		case !begun || code != kv.Unavailable && code != kv.Overloaded || !f.retry() || !c.Pause(watchPause):
			return err
		}
	}
}

// follower watches a region, and after it the same keys in each stripe.
type follower struct {
	Caller
	keyspace kv.KeyspaceID
	regions  []kv.Region
	watcher  *watch.Watcher
	// after has been told. Untold is a batch whose counters are yet to be summed.
	after  kv.Revision
	untold *watch.Batch
	// partway is set while only some of the revision after that has been told.
	partway bool
}

// follow starts again from what has been told, with some stripes.
func (f *follower) follow(stripes int) {
	start, end := f.regions[0].Bounds()
	for stripe := len(f.regions) - 1; stripe < stripes; stripe++ {
		f.regions = append(f.regions, kv.Region{Span: f.keyspace.Stripes().PartitionSpan(stripe, start, end)})
	}
	f.watcher = watch.New(f.regions, f.after, f.RangeEnd)
}

func (f *follower) retry() bool { return f.untold != nil || f.watcher.Retry() }

func (f *follower) next() (watch.Batch, error) {
	for f.untold == nil {
		if f.Perform(f.watcher); f.watcher.Err != nil {
			return watch.Batch{}, f.watcher.Err
		}
		batch, stripes := f.watcher.Take(), 0
		for i := range batch.Changes {
			stripes = max(stripes, int(batch.Changes[i].Stripes))
		}
		// Striping is a revision of its own, so it is never among the parts of a large one.
		if f.untold = &batch; stripes >= len(f.regions) && !f.partway {
			f.untold = nil
			f.follow(stripes)
		}
	}
	batch := *f.untold
	if len(f.regions) > 1 {
		var err error
		if batch.Changes, err = f.sumCounters(batch.Changes); err != nil {
			return watch.Batch{}, err
		}
	}
	f.untold, f.after, f.partway = nil, batch.Through, batch.Through == f.after
	return batch, nil
}

// sumCounters replaces the changes of a striped counter's parts with those of the whole.
func (f *follower) sumCounters(changes []kv.Change) (whole []kv.Change, err error) {
	// A counter's rows are its own and then its stripes'.
	counters := map[string][]kv.Row{}
	for _, change := range changes {
		if (change.Source > 0 || change.Stripes > 0) && counters[change.Key] == nil {
			if counters[change.Key], err = f.parts(change.Key); err != nil {
				return nil, err
			}
		}
	}
	for rest := changes; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(c kv.Change) bool { return c.Revision != rest[0].Revision || c.Key != rest[0].Key })
		if n < 0 {
			n = len(rest)
		}
		told, telling := rest[0], counters[rest[0].Key] == nil
		for _, change := range rest[:n] {
			if rows := counters[change.Key]; rows != nil {
				if rows[change.Source] = change.Row; change.Deleted {
					rows[change.Source] = kv.Row{}
				}
				if change.Source == 0 || !change.Deleted && !telling {
					told, telling = change, true
				}
			}
		}
		if rows := counters[told.Key]; rows != nil && rows[0].Stripes > 0 {
			told.Row = sum(rows[0], rows[1:])
		}
		if rest = rest[n:]; telling {
			whole = append(whole, told)
		}
	}
	for i := range whole {
		whole[i].More = i+1 < len(whole) && whole[i+1].Revision == whole[i].Revision || i+1 == len(whole) && f.untold.Through == f.after
	}
	return whole, nil
}

// parts returns a counter's rows as of what has been told, each as it is stored.
func (f *follower) parts(userKey string) (rows []kv.Row, err error) {
	keyspace := f.Catalog().Keyspace(f.keyspace)
	if keyspace == nil {
		return nil, kv.Errorf(kv.NoKeyspace, "the keyspace has been dropped")
	}
	round := []kv.Request{{Op: kv.OpGet, Key: keyspace.Key(userKey), Revision: f.after}}
	for stripe := range len(f.regions) - 1 {
		round = append(round, kv.Request{Op: kv.OpGet, Key: stripeKey(f.keyspace, userKey, stripe), Revision: f.after})
	}
	for _, reply := range f.Ask(round) {
		if reply.Code != kv.OK && reply.Code != kv.NotFound {
			return nil, reply.Err()
		}
		rows = append(rows, kv.Row{Key: userKey, Value: reply.Value, Revision: reply.Revision, Stripes: reply.Stripes})
	}
	return rows, nil
}
