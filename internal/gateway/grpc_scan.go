package gateway

import (
	"cmp"
	"iter"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

func (s *kvService) Scan(in *rangekvv1.ScanRequest, stream rangekvv1.KV_ScanServer) error {
	at, err := momentOf("at", in.GetAt(), in.GetAtTime())
	if err = cmp.Or(checkKnownFields(in), err); err != nil {
		return grpcError(err)
	}
	scan := route.Scan{
		Limit: in.GetLimit(), Reverse: in.GetReverse(), KeysOnly: in.GetKeysOnly(), At: at, Delimiter: string(in.GetDelimiter()),
	}
	return sendPages(stream, s.cluster.scan(stream.Context(), selectionOf(in), string(in.GetAfter()), scan))
}

func (s *kvService) Query(in *rangekvv1.QueryRequest, stream rangekvv1.KV_QueryServer) error {
	terms, err := kv.ParseQuery(in.Value, in.GetStart(), in.GetEnd())
	at, badMoment := momentOf("at", in.GetAt(), in.GetAtTime())
	if err = cmp.Or(checkKnownFields(in), err, badMoment); err != nil {
		return grpcError(err)
	}
	scan := route.Scan{Limit: in.GetLimit(), Reverse: in.GetReverse(), KeysOnly: in.GetKeysOnly(), At: at}
	return sendPages(stream, s.cluster.in(stream.Context()).Query(access.Query{Keyspace: in.GetKeyspace(), Index: in.GetIndex(), Terms: terms, Scan: scan}))
}

func sendPages(stream rangekvv1.KV_ScanServer, pages iter.Seq2[access.Page, error]) error {
	var last access.Page
	sent := false
	send := func(records []*rangekvv1.Record) error {
		sent = true
		return stream.Send(&rangekvv1.ScanResponse{Records: records, Revision: uint64(last.Revision), Fanout: uint32(last.Fanout)})
	}
	for page, err := range pages {
		if last = page; err != nil {
			return grpcError(err)
		}
		for _, records := range batches(page.Rows.All(), func(row kv.Row) (*rangekvv1.Record, kv.Row) { return recordOf(row), row }) {
			if err := send(records); err != nil {
				return err
			}
		}
	}
	if sent {
		return nil
	}
	return send(nil)
}
