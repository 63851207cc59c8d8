package client

import (
	"context"
	"iter"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Revision orders all of a cluster's writes. It is close to the time of the
// write, in Unix nanoseconds.
type Revision = kv.Revision

// Item is a key, its value, and the revision that wrote it.
type Item struct {
	Key      string
	Value    []byte
	Revision Revision
}

func itemOf(row kv.Row) Item { return Item{Key: row.Key, Value: row.Value, Revision: row.Revision} }

// Client reads and writes one keyspace. It is safe for concurrent use.
type Client struct {
	session  *session.Session
	keyspace string
}

// Dial connects to a cluster through any of the addresses, and returns a
// client of the keyspace "default". It keeps trying until ctx ends or, if ctx
// has no deadline, for the Timeout.
func Dial(ctx context.Context, addrs []string, options ...DialOption) (*Client, error) {
	var config session.Options
	for _, option := range options {
		option(&config)
	}
	s, err := session.New(addrs, config)
	if err != nil {
		return nil, err
	}
	if _, err := s.Connect(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return &Client{session: s}, nil
}

// Close ends the requests in progress and the connections, for every Client
// that came from the same Dial. It always returns nil.
func (c *Client) Close() error {
	c.session.Close()
	return nil
}

// Keyspace returns a client of another keyspace, on the same connections. If
// there is no such keyspace, its requests return ErrNoKeyspace.
func (c *Client) Keyspace(name string) *Client { return &Client{session: c.session, keyspace: name} }

// Get returns a key's item, or ErrNotFound. Of the options it heeds At.
func (c *Client) Get(ctx context.Context, key string, options ...ReadOption) (Item, error) {
	reply, err := c.do(ctx, key, kv.Request{Op: kv.OpGet, Revision: readOptions(options).At}, nil)
	if err != nil {
		return Item{}, err
	}
	return Item{Key: key, Value: reply.Value, Revision: reply.Revision}, nil
}

// Put sets a key's value, and returns the revision of the write.
func (c *Client) Put(ctx context.Context, key string, value []byte, options ...WriteOption) (Revision, error) {
	reply, err := c.do(ctx, key, kv.Request{Op: kv.OpPut, Value: value}, options)
	if err != nil {
		return 0, err
	}
	return reply.Revision, nil
}

// Delete removes a key. It is no error if there is none.
func (c *Client) Delete(ctx context.Context, key string, conditions ...WriteOption) error {
	_, err := c.do(ctx, key, kv.Request{Op: kv.OpDelete}, conditions)
	return err
}

// Incr adds delta to a counter, and returns its new value. A counter is a
// signed 64-bit number in decimal text, and a missing one is 0.
func (c *Client) Incr(ctx context.Context, key string, delta int64) (int64, error) {
	reply, err := c.do(ctx, key, kv.Request{Op: kv.OpIncr, Delta: delta}, nil)
	if err != nil {
		return 0, err
	}
	return reply.Number, nil
}

// Add is Incr without the new value. On a striped counter it then touches only one stripe.
func (c *Client) Add(ctx context.Context, key string, delta int64) error {
	_, err := c.do(ctx, key, kv.Request{Op: kv.OpIncr, Flags: kv.KeysOnly, Delta: delta}, nil)
	return err
}

func (c *Client) do(ctx context.Context, key string, request kv.Request, options []WriteOption) (kv.Reply, error) {
	if err := applyAll(options, &request); err != nil {
		return kv.Reply{}, err
	}
	request.Key = key
	reply := c.session.In(ctx).Point(&access.Point{Keyspace: c.keyspace, Request: request})
	if reply.Code == kv.OK {
		return reply, nil
	}
	return reply, session.WithCause(ctx, reply.Err())
}

// Scan yields the items of a span in key order, all from one snapshot, however
// long the loop takes. It ends after the first error.
func (c *Client) Scan(ctx context.Context, span Span, options ...ReadOption) iter.Seq2[Item, error] {
	read := readOptions(options)
	return read.items(ctx, c.session.In(ctx).Scan(c.listing(span, read)))
}

func (c *Client) listing(span Span, read read) access.Listing {
	return access.Listing{Keyspace: c.keyspace, Keys: span.selection(), After: read.after, Scan: read.Scan}
}

func (r read) items(ctx context.Context, pages iter.Seq2[access.Page, error]) iter.Seq2[Item, error] {
	revision, fanout := r.revision, r.fanout
	return func(yield func(Item, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(Item{}, session.WithCause(ctx, err))
				return
			}
			if revision != nil {
				*revision = page.Revision
			}
			if fanout != nil {
				*fanout = page.Fanout
			}
			for row := range page.Rows.All() {
				if !yield(itemOf(row), nil) {
					return
				}
			}
		}
	}
}
