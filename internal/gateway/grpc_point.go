package gateway

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

func (s *kvService) Get(ctx context.Context, in *rangekvv1.GetRequest) (*rangekvv1.GetResponse, error) {
	at, err := momentOf("at", in.GetAt(), in.GetAtTime())
	if err != nil {
		return nil, grpcError(err)
	}
	reply, err := s.do(ctx, in, nil, kv.Request{Op: kv.OpGet, Revision: at})
	if err != nil {
		return nil, grpcError(err)
	}
	return &rangekvv1.GetResponse{Value: reply.Value, Revision: uint64(reply.Revision)}, nil
}

func (s *kvService) Put(ctx context.Context, in *rangekvv1.PutRequest) (*rangekvv1.PutResponse, error) {
	ttl, err := ttlOf(in)
	if err != nil {
		return nil, grpcError(err)
	}
	reply, err := s.do(ctx, in, in.GetCondition(), kv.Request{Op: kv.OpPut, Value: in.GetValue(), Delta: ttl})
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
	reply, err := s.do(ctx, in, nil, increment(deltaOf(in), in.GetQuiet()))
	if err != nil {
		return nil, grpcError(err)
	}
	if in.GetQuiet() {
		reply.Number = 0
	}
	return &rangekvv1.IncrResponse{Value: reply.Number, Revision: uint64(reply.Revision)}, nil
}

func ttlOf(in *rangekvv1.PutRequest) (int64, error) {
	if in.GetTtl() == nil {
		return 0, nil
	}
	ttl := in.GetTtl().AsDuration()
	return int64(ttl), kv.CheckTTL(ttl)
}

func deltaOf(in *rangekvv1.IncrRequest) int64 {
	if in.By == nil {
		return 1
	}
	return in.GetBy()
}

func onceOf(in keyedMessage) string {
	if write, ok := in.(interface{ GetIdempotencyKey() string }); ok {
		return write.GetIdempotencyKey()
	}
	return ""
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
	return s.cluster.do(ctx, in.GetKeyspace(), string(in.GetKey()), onceOf(in), request)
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
