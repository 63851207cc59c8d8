package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

const (
	bulkTimeout = 10 * time.Minute
	// fillTransactions is etcd's setting for an import that is not measured.
	fillTransactions = 16
)

// importing times the writing of the data set, from a file, to an empty cluster.
var importing = method{
	knob:   knob{unit: "transaction", per: " at once", choices: []int{4, 16, 64}},
	spoils: true,
	run: func(ctx context.Context, a attempt) (turn, error) {
		t, err := a.timeImport(ctx, a.setting)
		if err == nil {
			_, err = a.timeExport(ctx, a.config.Keys) // which counts the records
		}
		return t, err
	},
}

// exporting times the reading of the data set into a file.
var exporting = method{
	data: "records",
	knob: knob{unit: "row", per: " a page", choices: []int{1000, 10_000, 50_000}},
	fill: func(ctx context.Context, a attempt) error {
		_, err := a.timeImport(ctx, fillTransactions)
		return err
	},
	run: func(ctx context.Context, a attempt) (turn, error) { return a.timeExport(ctx, a.setting) },
}

func (a attempt) timeImport(ctx context.Context, transactions int) (turn, error) {
	path := filepath.Join(a.bed.scratch, "import.jsonl")
	if err := writeRecords(ctx, path, a.config); err != nil {
		return turn{}, err
	}
	return a.timeRecords(ctx, func(ctx context.Context) error { return a.system.importFile(ctx, path, transactions) })
}

func (a attempt) timeExport(ctx context.Context, pageRows int) (turn, error) {
	file, err := os.CreateTemp(a.bed.scratch, "export-")
	if err != nil {
		return turn{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	t, err := a.timeRecords(ctx, func(ctx context.Context) error { return a.system.exportTo(ctx, file, pageRows) })
	if err != nil {
		return t, err
	}
	text, err := os.ReadFile(file.Name())
	if lines := bytes.Count(text, []byte("\n")); err == nil && lines != a.config.Keys {
		return t, fmt.Errorf("the export has %d records, not %d", lines, a.config.Keys)
	}
	return t, err
}

// timeRecords gives the rate at which move handles the whole data set.
func (a attempt) timeRecords(ctx context.Context, move func(context.Context) error) (t turn, err error) {
	ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
	defer cancel()
	began := time.Now()
	err = move(ctx)
	t.PerSecond = float64(a.config.Keys) / time.Since(began).Seconds()
	return t, err
}

// dataSetRows returns a data set in key order.
func dataSetRows(ctx context.Context, config bench.Config) ([]kv.Row, error) {
	var mu sync.Mutex
	var rows []kv.Row
	err := bench.Load(ctx, eachPut{do: func(_ context.Context, key string, value []byte) error {
		mu.Lock()
		defer mu.Unlock()
		rows = append(rows, kv.Row{Key: key, Value: value})
		return nil
	}}, config, nil)
	slices.SortFunc(rows, func(a, b kv.Row) int { return strings.Compare(a.Key, b.Key) })
	return rows, err
}

// writeRecords makes the file that both systems import, unless it exists. It
// syncs it, so that the nodes' first syncs do not pay for it.
func writeRecords(ctx context.Context, path string, config bench.Config) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	rows, err := dataSetRows(ctx, config)
	if err != nil {
		return err
	}
	var text []byte
	for _, row := range rows {
		text = append(record.Append(text, row, false), '\n')
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(text)
	return err
}
