package gateway

import (
	"iter"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

const (
	// maxBatchBytes keeps a scan's responses well under the 4 MiB that gRPC
	// clients accept by default.
	maxBatchBytes = 1 << 20
	// recordOverheadBytes bounds a record's tags, lengths and revision.
	recordOverheadBytes = 32
)

// spanMessage is a request about a span.
type spanMessage interface {
	GetKeyspace() string
	GetPrefix() []byte
	GetStart() []byte
	GetEnd() []byte
}

func selectionOf(in spanMessage) selection {
	return selection{in.GetKeyspace(), kv.Selection{Prefix: string(in.GetPrefix()), Start: string(in.GetStart()), End: string(in.GetEnd())}}
}

func recordOf(row kv.Row) *rangekvv1.Record {
	return &rangekvv1.Record{Key: []byte(row.Key), Value: row.Value, Revision: uint64(row.Revision)}
}

// batches converts items, and divides them into runs of up to maxBatchBytes of rows. A larger one goes alone.
func batches[Item, Message any](items iter.Seq[Item], convert func(Item) (Message, kv.Row)) (all [][]Message) {
	room := 0
	for item := range items {
		message, row := convert(item)
		size := len(row.Key) + len(row.Value) + recordOverheadBytes
		if size > room {
			all, room = append(all, nil), maxBatchBytes
		}
		room -= size
		all[len(all)-1] = append(all[len(all)-1], message)
	}
	return all
}
