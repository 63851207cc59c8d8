package gateway

import (
	"context"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rangekv/rangekv/internal/route"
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

// kvService implements rangekv.v1.KV.
type kvService struct {
	rangekvv1.UnimplementedKVServer
	cluster cluster
}

func (s *kvService) Get(ctx context.Context, in *rangekvv1.GetRequest) (*rangekvv1.GetResponse, error) {
	reply, err := s.do(ctx, in, nil, kv.Request{Op: kv.OpGet, Revision: kv.Revision(in.GetAt())})
	if err != nil {
		return nil, grpcError(err)
	}
	return &rangekvv1.GetResponse{Value: reply.Value, Revision: uint64(reply.Revision)}, nil
}

func (s *kvService) Put(ctx context.Context, in *rangekvv1.PutRequest) (*rangekvv1.PutResponse, error) {
	reply, err := s.do(ctx, in, in.GetCondition(), kv.Request{Op: kv.OpPut, Value: in.GetValue()})
	if err != nil {
		return nil, grpcError(err)
	}
	return &rangekvv1.PutResponse{Revision: uint64(reply.Revision)}, nil
}

func (s *kvService) Delete(ctx context.Context, in *rangekvv1.DeleteRequest) (*rangekvv1.DeleteResponse, error) {
	reply, err := s.do(ctx, in, in.GetCondition(), kv.Request{Op: kv.OpDelete})
	if err != nil {
		return nil, grpcError(err)
	}
	return &rangekvv1.DeleteResponse{Revision: uint64(reply.Revision)}, nil
}

func (s *kvService) Incr(ctx context.Context, in *rangekvv1.IncrRequest) (*rangekvv1.IncrResponse, error) {
	request := kv.Request{Op: kv.OpIncr, Delta: 1}
	if in.By != nil {
		request.Delta = in.GetBy()
	}
	reply, err := s.do(ctx, in, nil, request)
	if err != nil {
		return nil, grpcError(err)
	}
	return &rangekvv1.IncrResponse{Value: reply.Number, Revision: uint64(reply.Revision)}, nil
}

// keyedMessage is a request about one key.
type keyedMessage interface {
	proto.Message
	GetKeyspace() string
	GetKey() []byte
}

func (s *kvService) do(ctx context.Context, in keyedMessage, condition *rangekvv1.Condition, request kv.Request) (kv.Reply, error) {
	if err := checkKnownFields(in); err != nil {
		return kv.Reply{}, err
	}
	if condition != nil {
		if err := applyCondition(condition, &request); err != nil {
			return kv.Reply{}, err
		}
	}
	return s.cluster.do(ctx, in.GetKeyspace(), string(in.GetKey()), request)
}

func applyCondition(condition *rangekvv1.Condition, request *kv.Request) error {
	_, hasRevision := condition.GetKind().(*rangekvv1.Condition_Revision)
	switch {
	case hasRevision || condition.GetAbsent():
		request.Flags, request.Revision = kv.IfRevision, kv.Revision(condition.GetRevision())
	case condition.GetPresent():
		request.Flags = kv.IfPresent
	default:
		return kv.Errorf(kv.Invalid, "the condition requires nothing: give a revision, or set absent or present to true")
	}
	return checkKnownFields(condition)
}

// checkKnownFields refuses a message from a newer client, which would otherwise
// succeed without doing all that it asks.
func checkKnownFields(message proto.Message) error {
	reflected := message.ProtoReflect()
	unknown := reflected.GetUnknown()
	if len(unknown) == 0 {
		return nil
	}
	number, _, _ := protowire.ConsumeTag(unknown)
	return kv.Errorf(kv.Invalid, "this version of rangekv does not know field %d of %s", number, reflected.Descriptor().FullName())
}

func (s *kvService) Scan(in *rangekvv1.ScanRequest, stream rangekvv1.KV_ScanServer) error {
	if err := checkKnownFields(in); err != nil {
		return grpcError(err)
	}
	keys := selection{keyspace: in.GetKeyspace(), Selection: kv.Selection{
		Prefix: string(in.GetPrefix()), Start: string(in.GetStart()), End: string(in.GetEnd()),
	}}
	scan := route.Scan{Limit: in.GetLimit(), Reverse: in.GetReverse(), KeysOnly: in.GetKeysOnly(), At: kv.Revision(in.GetAt())}
	revision, sent := in.GetAt(), false
	for page, err := range s.cluster.scan(stream.Context(), keys, scan) {
		if err != nil {
			return grpcError(err)
		}
		revision = uint64(page.Revision)
		for _, records := range batches(page.Rows) {
			if err := stream.Send(&rangekvv1.ScanResponse{Records: records, Revision: revision}); err != nil {
				return err
			}
			sent = true
		}
	}
	if sent {
		return nil
	}
	return stream.Send(&rangekvv1.ScanResponse{Revision: revision})
}

// batches divides rows into runs of up to maxBatchBytes. A larger row goes alone.
func batches(rows kv.Rows) [][]*rangekvv1.Record {
	var all [][]*rangekvv1.Record
	room := 0
	for row := range rows.All() {
		size := len(row.Key) + len(row.Value) + recordOverheadBytes
		if size > room {
			all, room = append(all, nil), maxBatchBytes
		}
		room -= size
		last := &all[len(all)-1]
		*last = append(*last, &rangekvv1.Record{Key: []byte(row.Key), Value: row.Value, Revision: uint64(row.Revision)})
	}
	return all
}
