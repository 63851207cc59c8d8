package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"

	"github.com/rangekv/rangekv/client"
)

const (
	accountPrefix     = "account"
	accounts, tellers = 8, 2
)

// startBank has tellers move money between accounts that sum to zero, while a watch
// replays them. Finish stops them, and compares the replay with a scan.
func (f *fixture) startBank(c *client.Client) (finish func()) {
	_, opened, err := f.balances(c)
	must(f.t, err)
	watching, cancel := context.WithCancel(f.ctx)
	f.t.Cleanup(cancel)
	until, replayed, replay := make(chan client.Revision, 1), make(chan error, 1), map[string]string{}
	go func() { replayed <- replayAccounts(watching, c, opened, until, replay) }()

	transfers := f.startLoad(tellers, 4*thinkTime, func(int) error {
		ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
		defer cancel()
		from, to := numbered(accountPrefix, rand.IntN(accounts)), numbered(accountPrefix, rand.IntN(accounts))
		err := c.Txn(ctx, func(tx *client.Txn) error {
			if _, err := tx.Incr(from, -7); err != nil {
				return err
			}
			_, err := tx.Incr(to, 7)
			return err
		})
		if err != nil && ctx.Err() == nil && !errors.Is(err, client.ErrUnknownOutcome) && !errors.Is(err, client.ErrUnavailable) {
			return err
		}
		_, _, err = f.balances(c)
		return err
	})
	return func() {
		transfers.advance(tellers)
		transfers.stop()
		final, revision, err := f.balances(c)
		must(f.t, err)
		until <- revision
		must(f.t, <-replayed)
		if len(final) == 0 || !maps.Equal(replay, final) {
			f.t.Errorf("the watch left the accounts as %v, and a scan has %v", replay, final)
		}
	}
}

// balances scans the accounts, and fails unless they sum to zero.
func (f *fixture) balances(c *client.Client) (all map[string]string, revision client.Revision, _ error) {
	all = map[string]string{}
	for item, err := range c.Scan(f.ctx, client.Prefix(accountPrefix), client.StoreRevision(&revision)) {
		if err != nil {
			return nil, 0, err
		}
		all[item.Key] = string(item.Value)
	}
	return all, revision, checkTotal(all)
}

func checkTotal(balances map[string]string) error {
	total := 0
	for _, text := range balances {
		n, err := strconv.Atoi(text)
		if total += n; err != nil {
			return err
		}
	}
	if total != 0 {
		return fmt.Errorf("the accounts sum to %d: %v", total, balances)
	}
	return nil
}

// replayAccounts follows the accounts up to the revision that it is sent, and checks the total after each transaction.
func replayAccounts(ctx context.Context, c *client.Client, after client.Revision, until <-chan client.Revision, replay map[string]string) error {
	var events []client.Event
	var last client.Revision
	for event, err := range c.Watch(ctx, client.Prefix(accountPrefix), client.After(after), client.Progress()) {
		if err != nil {
			return err
		}
		if !event.Progress {
			events = append(events, event)
		}
		if len(until) > 0 {
			last = <-until
		}
		if last != 0 && event.Revision > last {
			break
		}
	}
	for _, event := range events {
		if event.Revision > last {
			break
		}
		if replay[event.Key] = string(event.Value); !event.More {
			if err := checkTotal(replay); err != nil {
				return fmt.Errorf("in the watch, at %d: %w", event.Revision, err)
			}
		}
	}
	return nil
}
