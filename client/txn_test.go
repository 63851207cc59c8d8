package client_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/client"
)

func TestATransactionReadsItsOwnWrites(t *testing.T) {
	onEachLayout(t, func(t *testing.T, c *client.Client) {
		for _, key := range []string{"a", "b", "c", "c1"} {
			put(t, c, key, "1")
		}
		must(t, c.Txn(t.Context(), func(tx *client.Txn) error {
			must(t, errors.Join(tx.Delete("a"), tx.DeleteSpan(client.Prefix("c")), tx.Put("c1", []byte("new")), errOf(tx.Incr("b", 2)), errOf(tx.Incr("d", 4))))
			wantError(t, errOf(tx.Get("a")), client.ErrNotFound)
			up, _ := collect(tx.Scan(client.Span{}))
			down, _ := collect(tx.Scan(client.Span{}, client.Reverse(), client.Limit(2)))
			if up != "b=3 c1=new d=4" || down != "d=4 c1=new" {
				t.Errorf("its scans gave %q and %q", up, down)
			}
			wantAll(t, c, "a=1 b=1 c=1 c1=1")
			return nil
		}))
		wantAll(t, c, "b=3 c1=new d=4")
	})
}

func TestATransactionThatFailsChangesNothing(t *testing.T) {
	c, own := fresh(t, "b"), errors.New("the caller's own")
	if err := c.Txn(t.Context(), func(tx *client.Txn) error { return errors.Join(tx.Put("a", nil), own) }); !errors.Is(err, own) {
		t.Errorf("got %v", err)
	}
	wantError(t, c.Txn(t.Context(), func(tx *client.Txn) error {
		_ = tx.Put("", nil)
		return tx.Put("c", nil)
	}), client.ErrInvalid)
	wantAll(t, c, "")
}

func TestATransactionRunsAgainIfWhatItReadHasChanged(t *testing.T) {
	reads := map[string]func(*client.Txn) error{
		"an absent key": func(tx *client.Txn) error { _, _ = tx.Get("c"); return nil },
		"a phantom":     func(tx *client.Txn) error { return errOf(collect(tx.Scan(client.Span{Start: "b"}))) },
	}
	for name, read := range reads {
		t.Run(name, func(t *testing.T) {
			onEachLayout(t, func(t *testing.T, c *client.Client) {
				runs := 0
				must(t, c.Txn(t.Context(), func(tx *client.Txn) error {
					must(t, read(tx))
					if runs++; runs == 1 {
						put(t, c, "c", "theirs")
					}
					return tx.Put("a", []byte(strconv.Itoa(runs)))
				}))
				wantAll(t, c, "a=2 c=theirs")
			})
		})
	}
}

func TestContendedTransfersAllGetThroughAndKeepTheTotal(t *testing.T) {
	onEachLayout(t, func(t *testing.T, c *client.Client) {
		const callers, transfers = 8, 15
		var group errgroup.Group
		for caller := range uint64(callers) {
			group.Go(func() error {
				r := rand.New(rand.NewPCG(caller, 0))
				for range transfers {
					from, to := string(rune('a'+r.IntN(4))), string(rune('a'+r.IntN(4)))
					if err := c.Txn(t.Context(), func(tx *client.Txn) error {
						return errors.Join(errOf(tx.Incr(from, -3)), errOf(tx.Incr(to, 3)), errOf(tx.Incr("transfers", 1)))
					}); err != nil {
						return err
					}
					total := 0
					for item, err := range c.Scan(t.Context(), client.Span{End: "e"}) {
						n, malformed := strconv.Atoi(string(item.Value))
						if total += n; err != nil || malformed != nil {
							return errors.Join(err, malformed)
						}
					}
					if total != 0 {
						return fmt.Errorf("a snapshot sums to %d", total)
					}
				}
				return nil
			})
		}
		must(t, group.Wait())
		wantValue(t, c, "transfers", strconv.Itoa(callers*transfers))
	})
}
