package access

import (
	"slices"
	"strings"

	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// delegates reports whether the caller must send errands. It is asked after a keyspace has been looked up.
func (c Caller) delegates() bool { return c.HasToken && c.limits() != nil }

// delegate is the caller's side of one errand.
type delegate struct {
	Caller
	ticket int64
}

func (d *delegate) ask(e *errand) (kv.Reply, error) {
	reply := d.Do(kv.Request{Op: e.kind.op(), Limit: d.ticket, Value: e.encode()})
	if reply.Code == kv.OK || reply.Code == kv.Conflict {
		d.ticket = reply.Number
	}
	if reply.Code != kv.OK {
		return reply, &kv.Error{Code: reply.Code, Message: string(reply.Value), Revision: reply.Revision}
	}
	return reply, nil
}

// release tells the node that no more is wanted. If that is lost, the node soon gives up by itself.
func (d *delegate) release() {
	if d.ticket != 0 {
		d.Later(&notice{{Op: kv.OpFetch, Limit: d.ticket}})
	}
}

// notice is a route.Procedure of one round, whose replies do not matter.
type notice []kv.Request

func (n *notice) Next() []kv.Request { return *n }
func (n *notice) Accept([]kv.Reply)  { *n = nil }

// delegatePages passes the pages of a scan or a query to yield, until that returns false.
func (c Caller) delegatePages(e *errand, yield func(Page) bool) error {
	d, pinned := delegate{Caller: c}, false
	defer d.release()
	for left := e.scan.Limit; ; {
		reply, err := d.ask(e)
		if err != nil {
			return err
		}
		fanout, rows := openPart(&reply)
		if d.ticket != 0 && !pinned {
			pinned = true
			defer c.Pin(reply.Revision)()
		}
		last := ""
		for row := range kv.Rows(rows).All() {
			last, left, e.count = row.Key, left-1, e.count+1
		}
		if e.scan.At = reply.Revision; e.kind == scanErrand && last != "" {
			e.key = strings.Clone(last) // the page is about to be the caller's
		}
		if !yield(Page{Rows: rows, Revision: reply.Revision, Fanout: fanout}) || d.ticket == 0 || e.scan.Limit > 0 && left == 0 {
			return nil
		}
	}
}

func (c Caller) delegateWatch(e *errand, yield func(watch.Batch) bool) error {
	d := delegate{Caller: c}
	defer d.release()
	for begun := false; ; {
		reply, err := d.ask(e)
		if err != nil {
			if code := kv.CodeOf(err); !begun || code != kv.Unavailable && code != kv.Overloaded || !c.Pause(watchPause) {
				return err
			}
			continue
		}
		more, body := openPart(&reply)
		changes := slices.Collect(kv.Changes(body).All())
		for i := range changes {
			changes[i].More = i+1 < len(changes) && changes[i+1].Revision == changes[i].Revision || i+1 == len(changes) && more == 1
		}
		if begun, e.scan.At, e.count = true, reply.Revision, int64(more); !yield(watch.Batch{Changes: changes, Through: reply.Revision}) {
			return nil
		}
	}
}

// askToCommit has the node make an attempt. After a Conflict, the node keeps the next from being starved.
func (d *delegate) askToCommit(t kv.Txn) (kv.Revision, error) {
	if t.Once.Client == 0 {
		id := d.NewID()
		t.Once = kv.Origin{Client: id.Client, Seq: id.Seq}
	}
	reply, err := d.ask(&errand{kind: commitErrand, txn: t.Append(nil)})
	if err != nil {
		return 0, err
	}
	return reply.Revision, nil
}
