package binding

import (
	"context"
	"maps"

	"github.com/magiconair/properties"
	"github.com/pingcap/go-ycsb/pkg/prop"
	"github.com/pingcap/go-ycsb/pkg/util"
	"github.com/pingcap/go-ycsb/pkg/ycsb"
)

// Store is an ordered store that is safe for concurrent use.
type Store interface {
	// Get returns a key's value. A missing key is an error.
	Get(ctx context.Context, key string) ([]byte, error)
	Put(ctx context.Context, key string, value []byte) error
	Delete(ctx context.Context, key string) error
	// Values returns at most limit values, from start up to but excluding end.
	Values(ctx context.Context, start, end string, limit int) ([][]byte, error)
}

type db struct {
	store      Store
	codec      *util.RowCodec
	fieldCount int
}

// New returns a database over a store, which it does not close.
func New(p *properties.Properties, store Store) ycsb.DB {
	return db{store: store, codec: util.NewRowCodec(p), fieldCount: int(p.GetInt64(prop.FieldCount, prop.FieldCountDefault))}
}

func rowKey(table, key string) string { return table + ":" + key }

// tableEnd is above every key of a table, as ';' follows ':'.
func tableEnd(table string) string { return table + ";" }

func (db) Close() error { return nil }

// InitThread gives each thread a context of its own, whose locks no other contends for.
func (db) InitThread(ctx context.Context, _, _ int) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

type cancelKey struct{}

func (db) CleanupThread(ctx context.Context) { ctx.Value(cancelKey{}).(context.CancelFunc)() }

func (d db) Read(ctx context.Context, table, key string, fields []string) (map[string][]byte, error) {
	row, err := d.store.Get(ctx, rowKey(table, key))
	if err != nil {
		return nil, err
	}
	return d.codec.Decode(row, fields)
}

func (d db) Scan(ctx context.Context, table, start string, count int, fields []string) ([]map[string][]byte, error) {
	rows, err := d.store.Values(ctx, rowKey(table, start), tableEnd(table), count)
	if err != nil {
		return nil, err
	}
	records := make([]map[string][]byte, len(rows))
	for i, row := range rows {
		if records[i], err = d.codec.Decode(row, fields); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Update reads the record first unless every field is given. The two steps are not atomic.
func (d db) Update(ctx context.Context, table, key string, values map[string][]byte) error {
	if len(values) < d.fieldCount {
		record, err := d.Read(ctx, table, key, nil)
		if err != nil {
			return err
		}
		maps.Copy(record, values)
		values = record
	}
	return d.Insert(ctx, table, key, values)
}

func (d db) Insert(ctx context.Context, table, key string, values map[string][]byte) error {
	row, err := d.codec.Encode(nil, values)
	if err != nil {
		return err
	}
	return d.store.Put(ctx, rowKey(table, key), row)
}

func (d db) Delete(ctx context.Context, table, key string) error {
	return d.store.Delete(ctx, rowKey(table, key))
}
