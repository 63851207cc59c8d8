package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/kv"
)

const (
	accountPrefix, recordPrefix = "account/", "record/"
	openingBalance              = 1000
	// transactionRanges is how many ranges rangekv's keys are split into beforehand.
	transactionRanges = 4
	batchKeys         = 100
)

// numberedKeys returns the keys of a data set, in order.
func numberedKeys(prefix string, config bench.Config) []string {
	digits := max(int(config.KeyBytes)-len(prefix), len(strconv.Itoa(config.Keys)))
	keys := make([]string, config.Keys)
	for i := range keys {
		keys[i] = fmt.Sprintf("%s%0*d", prefix, digits, i)
	}
	return keys
}

// fillRanges writes a data set, on ranges of equal size.
func (a attempt) fillRanges(ctx context.Context, prefix string, value func() []byte) error {
	keys := numberedKeys(prefix, a.config)
	if len(keys) < batchKeys {
		return fmt.Errorf("--keys cannot be %d in this row: give %d or more", len(keys), batchKeys)
	}
	ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
	defer cancel()
	if r, ok := a.system.(rangekvCluster); ok {
		args := []string{"split"}
		for i := 1; i < transactionRanges; i++ {
			args = append(args, keys[i*len(keys)/transactionRanges])
		}
		if _, err := r.Run(ctx, nil, args...); err != nil {
			return err
		}
	}
	store, disconnect, err := a.endpoint.openTransactor(ctx, 1)
	if err != nil {
		return err
	}
	defer disconnect()
	loaders, ctx := errgroup.WithContext(ctx)
	loaders.SetLimit(fillTransactions)
	for batch := range slices.Chunk(keys, batchKeys) {
		loaders.Go(func() error { return store.putAll(ctx, rowsOf(batch, value)) })
	}
	return loaders.Wait()
}

func rowsOf(keys []string, value func() []byte) []kv.Row {
	rows := make([]kv.Row, len(keys))
	for i, key := range keys {
		rows[i] = kv.Row{Key: key, Value: value()}
	}
	return rows
}

// incompressible returns a source of values, which share their memory.
func incompressible(length int) func() []byte {
	const offsets = 4 << 20
	noise := make([]byte, offsets+length)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise) // it never fails
	return func() []byte { return noise[rand.IntN(offsets):][:length:length] }
}

// repeat measures an operation, with the cell's callers and pace.
func (a attempt) repeat(ctx context.Context, operation func(context.Context) error) (turn, error) {
	store := eachPut{do: func(ctx context.Context, _ string, _ []byte) error { return operation(ctx) }}
	return a.observe(ctx, func(ctx context.Context) (bench.Result, error) { return runFlawless(ctx, store, a.config) })
}

// transferring moves money between random pairs of accounts, and then checks their total.
var transferring = method{
	data: accountPrefix, knob: connectionsKnob, timed: true,
	fill: func(ctx context.Context, a attempt) error {
		return a.fillRanges(ctx, accountPrefix, func() []byte { return []byte(strconv.Itoa(openingBalance)) })
	},
	run: func(ctx context.Context, a attempt) (turn, error) {
		store, disconnect, err := a.endpoint.openTransactor(ctx, a.setting)
		if err != nil {
			return turn{}, err
		}
		defer disconnect()
		accounts := numberedKeys(accountPrefix, a.config)
		t, err := a.repeat(ctx, func(ctx context.Context) error {
			from := rand.IntN(len(accounts))
			to := (from + 1 + rand.IntN(len(accounts)-1)) % len(accounts)
			return store.updatePair(ctx, [2]string{accounts[from], accounts[to]}, transferOne)
		})
		if err != nil {
			return t, err
		}
		balances, err := store.Values(ctx, accountPrefix, kv.PrefixEnd(accountPrefix), len(accounts)+1)
		if err != nil {
			return t, err
		}
		return t, audit(balances, len(accounts))
	},
}

func transferOne(balances pair) (pair, error) {
	from, fromErr := strconv.ParseInt(asString(balances[0]), 10, 64)
	to, toErr := strconv.ParseInt(asString(balances[1]), 10, 64)
	return pair{strconv.AppendInt(nil, from-1, 10), strconv.AppendInt(nil, to+1, 10)}, errors.Join(fromErr, toErr)
}

// audit fails unless money has moved, and none has been made or lost.
func audit(balances [][]byte, accounts int) error {
	total, moved := 0, false
	for _, text := range balances {
		balance, err := strconv.Atoi(string(text))
		if err != nil {
			return err
		}
		total, moved = total+balance, moved || balance != openingBalance
	}
	if len(balances) != accounts || total != accounts*openingBalance {
		return fmt.Errorf("%d accounts hold %d, where %d held %d", len(balances), total, accounts, accounts*openingBalance)
	}
	if !moved {
		return errors.New("the transfers left every account as it was")
	}
	return nil
}

// batching overwrites the data set again and again, in atomic batches. Those of
// a spread one each have keys in every range, and the others' keys are neighbours.
func batching(spread bool) method {
	return method{
		data: recordPrefix, knob: connectionsKnob, timed: true,
		fill: func(ctx context.Context, a attempt) error {
			return a.fillRanges(ctx, recordPrefix, incompressible(int(a.config.ValueBytes)))
		},
		run: func(ctx context.Context, a attempt) (turn, error) {
			store, disconnect, err := a.endpoint.openTransactor(ctx, a.setting)
			if err != nil {
				return turn{}, err
			}
			defer disconnect()
			batches := dealBatches(numberedKeys(recordPrefix, a.config), spread)
			var taken atomic.Uint64
			value := incompressible(int(a.config.ValueBytes))
			return a.repeat(ctx, func(ctx context.Context) error {
				return store.putAll(ctx, rowsOf(batches[taken.Add(1)%uint64(len(batches))], value))
			})
		},
	}
}

// dealBatches divides keys into batches that share none, in a random order.
func dealBatches(keys []string, spread bool) [][]string {
	batches := make([][]string, len(keys)/batchKeys)
	for i, key := range keys[:len(batches)*batchKeys] {
		batch := i / batchKeys
		if spread {
			batch = i % len(batches)
		}
		batches[batch] = append(batches[batch], key)
	}
	rand.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
	return batches
}
