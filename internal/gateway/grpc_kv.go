package gateway

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rangekv/rangekv/internal/access"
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

// momentOf returns the revision that a field gives, or else the field of the same name with _time, or zero.
func momentOf(field string, revision uint64, text string) (kv.Revision, error) {
	switch {
	case text == "":
		return kv.Revision(revision), nil
	case revision != 0:
		return 0, kv.Errorf(kv.Invalid, "give one of %s and %[1]s_time, and not both", field)
	}
	moment, err := kv.ParseMoment(text, time.Now())
	if err != nil {
		return 0, kv.Errorf(kv.Invalid, "%s_time is %.80q: %v", field, text, err)
	}
	return moment, nil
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

func (s *kvService) Watch(in *rangekvv1.WatchRequest, stream rangekvv1.KV_WatchServer) error {
	keys := selectionOf(in)
	after, err := momentOf("after", in.GetAfter(), in.GetAfterTime())
	if in.Key != nil && err == nil {
		keys.Selection, err = keys.OrKey(string(in.GetKey()))
	}
	if err = cmp.Or(checkKnownFields(in), err); err != nil {
		return grpcError(err)
	}
	for batch, err := range s.cluster.watch(stream.Context(), keys, after) {
		if err != nil {
			return grpcError(err)
		}
		var response rangekvv1.WatchResponse
		for _, events := range batches(slices.Values(batch.Changes), eventOf) {
			if response.Events != nil {
				if err := stream.Send(&rangekvv1.WatchResponse{Events: response.Events}); err != nil {
					return err
				}
			}
			response.Events = events
		}
		response.Through = uint64(batch.Through)
		if err := stream.Send(&response); err != nil {
			return err
		}
	}
	return nil
}

func eventOf(change kv.Change) (*rangekvv1.Event, kv.Row) {
	return &rangekvv1.Event{Record: recordOf(change.Row), Deleted: change.Deleted, More: change.More}, change.Row
}
