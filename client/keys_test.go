package client_test

import (
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
)

func TestPutGetDelete(t *testing.T) {
	c, ctx := fresh(t), t.Context()
	item, err := c.Get(ctx, "key")
	if wantError(t, err, client.ErrNotFound); item.Revision != 0 {
		t.Errorf("a missing key has revision %d", item.Revision)
	}
	first, second := put(t, c, "key", "one"), put(t, c, "key", "two")
	if item, err := c.Get(ctx, "key"); err != nil || string(item.Value) != "two" || item.Revision != second || second <= first {
		t.Errorf("after writes at %d and %d, got %+v, %v", first, second, item, err)
	}
	must(t, c.Delete(ctx, "key"))
	wantError(t, errOf(c.Get(ctx, "key")), client.ErrNotFound)
	must(t, c.Delete(ctx, "key"))
}

func TestAnEmptyValueIsAValue(t *testing.T) {
	c, ctx := fresh(t), t.Context()
	must(t, errOf(c.Put(ctx, "nil", nil)))
	must(t, errOf(c.Put(ctx, "empty", []byte{})))
	wantValue(t, c, "nil", "")
	wantError(t, errOf(c.Put(ctx, "empty", nil, client.IfAbsent())), client.ErrConditionFailed)
	wantScan(t, c, "empty= nil=", client.Span{})
}

func TestKeysAreBytesAndSortAsBytes(t *testing.T) {
	c := fresh(t, "\x00\x01", "a\x00", "\xff")
	keys := []string{"\x00", "\x00\x00", "\x00\x01", "\x00\xff", "A", "a", "a\x00", "a\x00\x00", "a\x01", "é", "\xfe\xff", "\xff", "\xff\xff"}
	var all []string
	for _, key := range keys {
		put(t, c, key, "\x00\xff"+key)
		all = append(all, key+"=\x00\xff"+key)
	}
	for _, key := range keys {
		wantValue(t, c, key, "\x00\xff"+key)
	}
	wantScan(t, c, strings.Join(all, " "), client.Span{})
	wantScan(t, c, strings.Join(all[6:8], " "), client.Prefix("a\x00"))
	wantScan(t, c, strings.Join(all[11:], " "), client.Prefix("\xff"))
}

func TestLimits(t *testing.T) {
	const maxKey, maxValue = 8 << 10, 8 << 20
	c, ctx := fresh(t), t.Context()
	key, value := strings.Repeat("k", maxKey), make([]byte, maxValue+1)
	rand.Read(value)
	largest := string(value[:maxValue])
	put(t, c, key, largest)
	put(t, c, "later", "v")

	wantError(t, errOf(c.Put(ctx, key, value)), client.ErrTooLarge, fmt.Sprint(maxValue+1), fmt.Sprint(maxValue))
	for name, request := range requests(c) {
		if name != "scan" {
			wantError(t, request(ctx, key+"k"), client.ErrTooLarge, fmt.Sprint(maxKey+1), fmt.Sprint(maxKey))
			wantError(t, request(ctx, ""), client.ErrInvalid, "empty")
		}
	}
	wantValue(t, c, key, largest)
	wantScan(t, c, key+"="+largest+" later=v", client.Span{})
}

func TestConditions(t *testing.T) {
	c, ctx := fresh(t), t.Context()
	write := func(value string, conditions ...client.WriteOption) error {
		return errOf(c.Put(ctx, "key", []byte(value), conditions...))
	}
	wantError(t, write("no", client.IfPresent()), client.ErrConditionFailed)
	wantError(t, write("no", client.IfRevision(1)), client.ErrConditionFailed)
	wantError(t, c.Delete(ctx, "key", client.IfPresent()), client.ErrConditionFailed)
	stale, err := c.Put(ctx, "key", []byte("first"), client.IfAbsent())
	must(t, err)
	current, err := c.Put(ctx, "key", []byte("second"), client.IfRevision(stale), client.IfPresent())
	must(t, err)

	wantError(t, write("no", client.IfAbsent()), client.ErrConditionFailed)
	wantError(t, write("no", client.IfRevision(stale)), client.ErrConditionFailed)
	wantError(t, c.Delete(ctx, "key", client.IfRevision(stale)), client.ErrConditionFailed)
	wantError(t, write("no", client.IfRevision(current), client.IfAbsent()), client.ErrInvalid, "contradict")
	wantValue(t, c, "key", "second")

	must(t, c.Delete(ctx, "key", client.IfRevision(current)))
	wantError(t, write("no", client.IfRevision(current)), client.ErrConditionFailed)
	must(t, write("again", client.IfRevision(0)))
	wantValue(t, c, "key", "again")
}

func TestIncr(t *testing.T) {
	c, ctx := fresh(t), t.Context()
	for _, step := range []struct{ delta, want int64 }{{5, 5}, {0, 5}, {-7, -2}, {math.MaxInt64, math.MaxInt64 - 2}} {
		if got, err := c.Incr(ctx, "count", step.delta); err != nil || got != step.want {
			t.Errorf("adding %d gave %d, %v; want %d", step.delta, got, err, step.want)
		}
		wantValue(t, c, "count", fmt.Sprint(step.want))
	}
	for _, refused := range []struct {
		value string
		delta int64
		want  error
	}{
		{"9223372036854775807", 1, client.ErrOverflow},
		{"-9223372036854775808", -1, client.ErrOverflow},
		{"seven", 1, client.ErrNotCounter},
		{"1.5", 1, client.ErrNotCounter},
		{"", 1, client.ErrNotCounter},
	} {
		put(t, c, "count", refused.value)
		wantError(t, errOf(c.Incr(ctx, "count", refused.delta)), refused.want)
		wantValue(t, c, "count", refused.value)
	}
}

func TestKeyspacesAreApart(t *testing.T) {
	c := dial(t, addrs)
	// Both are made after the client has learned what keyspaces there are.
	one, two := c.Keyspace(newKeyspace(t)), c.Keyspace(newKeyspace(t))
	put(t, one, "apart", "1")
	put(t, two, "apart", "2")
	wantScan(t, one, "apart=1", client.Span{})
	wantScan(t, two, "apart=2", client.Span{}, client.Reverse())
	wantError(t, errOf(c.Get(t.Context(), "apart")), client.ErrNotFound)

	put(t, c, "in default", "0")
	wantValue(t, one.Keyspace("default"), "in default", "0")
	for _, request := range requests(c.Keyspace("missing")) {
		wantError(t, request(t.Context(), "key"), client.ErrNoKeyspace, "missing")
	}
	for _, request := range requests(c.Keyspace("system")) {
		wantError(t, request(t.Context(), "key"), client.ErrInvalid, "reserved")
	}
}
