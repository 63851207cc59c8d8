package client_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
)

// watcher returns a function that waits for a watch's next event.
func watcher(t *testing.T, c *client.Client, span client.Span, options ...client.WatchOption) func() client.Event {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	next, stop := iter.Pull2(c.Watch(ctx, span, options...))
	t.Cleanup(cancel)
	t.Cleanup(stop)
	return func() client.Event {
		t.Helper()
		event, err, _ := next()
		must(t, err)
		return event
	}
}

func wantEvents(t *testing.T, next func() client.Event, want ...string) {
	t.Helper()
	for _, want := range want {
		event := next()
		got := fmt.Sprintf("%s=%s", event.Key, event.Value)
		if event.Deleted {
			got = "-" + event.Key
		}
		if event.More {
			got += ","
		}
		if got != want {
			t.Fatalf("the next event is %q, want %q", got, want)
		}
	}
}

func TestAWatchAfterAScanMissesNothing(t *testing.T) {
	onEachLayout(t, func(t *testing.T, c *client.Client) {
		put(t, c, "b", "scanned")
		var revision client.Revision
		wantAll(t, c, "b=scanned", client.StoreRevision(&revision))
		put(t, c, "d", "1")
		put(t, c, "z", "outside")
		put(t, c, "a", "2")
		must(t, errOf(c.Apply(t.Context(), client.Put("d", []byte("3")), client.Delete("b"), client.Put("a", []byte("4")))))
		next := watcher(t, c, client.Span{End: "e"}, client.After(revision))
		wantEvents(t, next, "d=1", "a=2", "a=4,", "-b,", "d=3")
		put(t, c, "c", "live")
		must(t, errOf(c.Apply(t.Context(), client.DeleteSpan(client.Span{Start: "a", End: "d"}))))
		wantEvents(t, next, "c=live", "-a,", "-c")
	})
}

func TestAnIdleWatchReportsProgress(t *testing.T) {
	c := fresh(t)
	next := watcher(t, c, client.Key("a"), client.Progress())
	first := next()
	other := put(t, c, "b", "")
	for event := first; event.Revision < other; event = next() {
		if !event.Progress {
			t.Fatalf("got %+v", event)
		}
	}
}

func TestAKeyExpiresUnlessItIsPutAgain(t *testing.T) {
	const ttl = 300 * time.Millisecond
	c := fresh(t)
	must(t, errOf(c.Apply(t.Context(), client.Put("kept", nil, client.TTL(ttl)), client.Put("kept", []byte("1")))))
	written, err := c.Put(t.Context(), "lease", nil, client.TTL(ttl))
	must(t, err)
	event := watcher(t, c, client.Span{}, client.After(written))()
	if event.Key != "lease" || !event.Deleted || time.Duration(event.Revision-written) < ttl {
		t.Errorf("got %+v, %v after the put", event, time.Duration(event.Revision-written))
	}
	wantAll(t, c, "kept=1")
}

func TestAnAbsurdTTLIsRefused(t *testing.T) {
	c := fresh(t)
	for _, ttl := range []time.Duration{0, -time.Second, time.Nanosecond, 100_000 * time.Hour} {
		wantError(t, errOf(c.Put(t.Context(), "key", nil, client.TTL(ttl))), client.ErrInvalid, "TTL")
	}
	wantError(t, c.Delete(t.Context(), "key", client.TTL(time.Second)), client.ErrInvalid, "only a put")
	wantAll(t, c, "")
}
