package client_test

import (
	"context"
	"fmt"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// createKeyspace stands for 'rangekv keyspace create NAME --scheme SCHEME'.
func createKeyspace(name, scheme string) {
	s, err := session.New(addrs, session.Options{})
	check(err)
	defer s.Close()
	_, err = admin.Admin{Session: s}.CreateKeyspace(context.Background(), kv.KeyspaceSpec{Name: name, Scheme: scheme})
	check(err)
}

// A keyspace keeps its scheme, so its keys move to another keyspace: copy, watch, cut over.
func Example_changeScheme() {
	ctx := context.Background()
	createKeyspace("events", "range")
	createKeyspace("events-hashed", "hash")
	c, err := client.Dial(ctx, addrs)
	check(err)
	defer c.Close()
	from, to := c.Keyspace("events"), c.Keyspace("events-hashed")
	_, err = from.Apply(ctx, client.Put("1", []byte("old")), client.Put("2", []byte("kept")))
	check(err)

	// Copy one snapshot, while the writers go on.
	copied, err := from.Snapshot(ctx)
	check(err)
	defer copied.Close()
	for item, err := range from.Scan(ctx, client.Span{}, client.At(copied.Revision)) {
		check(err)
		_, err = to.Put(ctx, item.Key, item.Value)
		check(err)
	}
	_, err = from.Apply(ctx, client.Delete("1"), client.Put("3", []byte("new")))
	check(err)

	// Replay what came after it. Once that has caught up, stop the writers, and take a last revision.
	stopped, err := from.Snapshot(ctx)
	check(err)
	defer stopped.Close()
	for event, err := range from.Watch(ctx, client.Span{}, client.After(copied.Revision), client.Progress()) {
		switch check(err); {
		case event.Deleted:
			err = to.Delete(ctx, event.Key)
		case !event.Progress:
			_, err = to.Put(ctx, event.Key, event.Value)
		}
		if check(err); event.Revision >= stopped.Revision && !event.More {
			break
		}
	}

	// Cut over: the writers start again, on the new keyspace.
	for item, err := range to.Scan(ctx, client.Span{}) {
		check(err)
		fmt.Println(item.Key, string(item.Value))
	}
	// Output:
	// 2 kept
	// 3 new
}
