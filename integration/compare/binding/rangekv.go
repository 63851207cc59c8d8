package binding

import (
	"context"
	"strings"

	"github.com/magiconair/properties"
	"github.com/pingcap/go-ycsb/pkg/ycsb"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/bench"
)

func init() { ycsb.RegisterDBCreator("rangekv", creator{}) }

// Rangekv is the Store of one keyspace, through the Go client.
type Rangekv struct {
	bench.Rangekv
}

// Values implements Store.
func (r Rangekv) Values(ctx context.Context, start, end string, limit int) (values [][]byte, err error) {
	for item, err := range r.Client.Scan(ctx, client.Span{Start: start, End: end}, client.Limit(limit)) {
		if err != nil {
			return nil, err
		}
		values = append(values, item.Value)
	}
	return values, nil
}

type creator struct{}

func (creator) Create(p *properties.Properties) (ycsb.DB, error) {
	c, err := client.Dial(context.Background(), strings.Split(p.GetString("rangekv.addrs", "127.0.0.1:7400"), ","))
	if err != nil {
		return nil, err
	}
	return owner{New(p, Rangekv{bench.Rangekv{Client: c}}), c}, nil
}

// owner is a database that closes its client.
type owner struct {
	ycsb.DB
	client *client.Client
}

func (o owner) Close() error { return o.client.Close() }
