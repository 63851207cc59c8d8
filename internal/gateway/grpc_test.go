package gateway_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rangekv/rangekv/internal/gateway"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	pb "github.com/rangekv/rangekv/rpc/rangekvv1"
)

func dial(t *testing.T, addr string) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func nodeKV(t *testing.T, i int) pb.KVClient { return pb.NewKVClient(dial(t, cluster.Addrs()[i])) }

func serveGRPC(t *testing.T, config gateway.Config) *grpc.ClientConn {
	t.Helper()
	server, listener := gateway.NewGRPC(config), listen(t)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return dial(t, listener.Addr().String())
}

func wantStatus(t *testing.T, err error, code codes.Code, reason, mention string) {
	t.Helper()
	s := status.Convert(err)
	hasReason := slices.ContainsFunc(s.Details(), func(detail any) bool {
		info, _ := detail.(*errdetails.ErrorInfo)
		return info.GetDomain() == "rangekv" && info.GetReason() == reason
	})
	if s.Code() != code || !hasReason || !strings.Contains(s.Message(), mention) {
		t.Errorf("got %v with %v, want %v with %s and a mention of %q", err, s.Details(), code, reason, mention)
	}
}

func scan(t *testing.T, c pb.KVClient, request *pb.ScanRequest, options ...grpc.CallOption) ([]*pb.ScanResponse, error) {
	return receive(c.Scan(t.Context(), request, options...))
}

// receive returns the responses of a stream that was opened with an error, or none.
func receive(stream pb.KV_ScanClient, err error) ([]*pb.ScanResponse, error) {
	var all []*pb.ScanResponse
	for err == nil {
		var response *pb.ScanResponse
		if response, err = stream.Recv(); err == nil {
			all = append(all, response)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return all, err
}

func keysOf(responses []*pb.ScanResponse) (keys []string) {
	for _, response := range responses {
		for _, record := range response.GetRecords() {
			keys = append(keys, string(record.GetKey()))
		}
	}
	return keys
}

func TestGRPCReadsThePresentAndThePast(t *testing.T) {
	ctx, key, value := t.Context(), []byte(freshPrefix()+"\x00\xff"), []byte("\xfe")
	put, err := nodeKV(t, 0).Put(ctx, &pb.PutRequest{Key: key, Value: value})
	check(t, err)
	want := &pb.GetResponse{Value: value, Revision: put.GetRevision()}
	c := nodeKV(t, 1)
	if got, err := c.Get(ctx, &pb.GetRequest{Keyspace: "default", Key: key}); !proto.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}

	deleted, err := c.Delete(ctx, &pb.DeleteRequest{Key: key})
	check(t, err)
	if deleted.GetRevision() <= put.GetRevision() {
		t.Errorf("the delete's revision %d is not after the put's, %d", deleted.GetRevision(), put.GetRevision())
	}
	_, err = c.Get(ctx, &pb.GetRequest{Key: key})
	wantStatus(t, err, codes.NotFound, "NOT_FOUND", "no such key")
	if got, err := c.Get(ctx, &pb.GetRequest{Key: key, At: put.GetRevision()}); !proto.Equal(got, want) {
		t.Errorf("in the past, got %v, %v; want %v", got, err, want)
	}
	past, err := scan(t, c, &pb.ScanRequest{Prefix: key, KeysOnly: true, At: put.GetRevision()})
	wantPast := &pb.ScanResponse{Records: []*pb.Record{{Key: key, Revision: put.GetRevision()}}, Revision: put.GetRevision(), Fanout: 1}
	if len(past) != 1 || !proto.Equal(past[0], wantPast) {
		t.Errorf("the scan gave %v, %v; want %v", past, err, wantPast)
	}
}

func TestGRPCConditions(t *testing.T) {
	ctx, c, key := t.Context(), nodeKV(t, 2), []byte(freshPrefix())
	absent := &pb.Condition{Kind: &pb.Condition_Absent{Absent: true}}
	present := &pb.Condition{Kind: &pb.Condition_Present{Present: true}}
	unchangedSince := func(put *pb.PutResponse) *pb.Condition {
		return &pb.Condition{Kind: &pb.Condition_Revision{Revision: put.GetRevision()}}
	}

	_, err := c.Put(ctx, &pb.PutRequest{Key: key, Condition: present})
	wantStatus(t, err, codes.FailedPrecondition, "CONDITION_FAILED", "does not exist")
	first, err := c.Put(ctx, &pb.PutRequest{Key: key, Condition: absent})
	check(t, err)
	_, err = c.Put(ctx, &pb.PutRequest{Key: key, Condition: absent})
	wantStatus(t, err, codes.FailedPrecondition, "CONDITION_FAILED", "exists")
	second, err := c.Put(ctx, &pb.PutRequest{Key: key, Condition: present})
	check(t, err)
	_, err = c.Delete(ctx, &pb.DeleteRequest{Key: key, Condition: unchangedSince(first)})
	wantStatus(t, err, codes.FailedPrecondition, "CONDITION_FAILED", "exists")
	_, err = c.Delete(ctx, &pb.DeleteRequest{Key: key, Condition: unchangedSince(second)})
	check(t, err)
}

func TestGRPCIncr(t *testing.T) {
	ctx, c, key := t.Context(), nodeKV(t, 0), freshPrefix()
	for _, step := range []struct {
		by   *int64
		want int64
	}{{nil, 1}, {proto.Int64(0), 1}, {proto.Int64(-3), -2}} {
		if got, err := c.Incr(ctx, &pb.IncrRequest{Key: []byte(key), By: step.by}); got.GetValue() != step.want {
			t.Errorf("got %v, %v; want %d", got, err, step.want)
		}
	}
	_, err := c.Incr(ctx, &pb.IncrRequest{Key: []byte(key), By: proto.Int64(math.MinInt64)})
	wantStatus(t, err, codes.OutOfRange, "OVERFLOW", "-2")
	store(t, []byte("two"), key)
	_, err = c.Incr(ctx, &pb.IncrRequest{Key: []byte(key)})
	wantStatus(t, err, codes.FailedPrecondition, "NOT_A_COUNTER", "decimal")
}

func TestGRPCScanIsOneSnapshotInBatchesThatClientsAccept(t *testing.T) {
	c, prefix := nodeKV(t, 1), freshPrefix()
	keys := storeAcrossRanges(t, prefix, make([]byte, 1<<10))
	// This fits the default receive limit only if it is sent alone.
	store(t, make([]byte, 4<<20-1<<10), keys[2])
	responses, err := scan(t, c, &pb.ScanRequest{Prefix: []byte(prefix)})
	check(t, err)
	if got := keysOf(responses); !slices.Equal(got, keys) || len(responses) >= len(keys) {
		t.Errorf("got %q in %d responses, want %q in batches", got, len(responses), keys)
	}
	for _, response := range responses {
		if revision := response.GetRevision(); revision == 0 || revision != responses[0].GetRevision() {
			t.Errorf("a response has the revision %d, and the first has %d", revision, responses[0].GetRevision())
		}
	}

	responses, err = scan(t, c, &pb.ScanRequest{Start: []byte(keys[1]), End: []byte(keys[7]), Reverse: true, Limit: 3})
	if got, want := keysOf(responses), []string{keys[6], keys[5], keys[4]}; !slices.Equal(got, want) {
		t.Errorf("in reverse, got %q, %v; want %q", got, err, want)
	}
}

func TestGRPCScanOfNothingGivesItsRevision(t *testing.T) {
	responses, err := scan(t, nodeKV(t, 0), &pb.ScanRequest{Prefix: []byte(freshPrefix())})
	if len(responses) != 1 || responses[0].GetRevision() == 0 || len(responses[0].GetRecords()) != 0 {
		t.Errorf("got %v, %v; want one response with only a revision", responses, err)
	}
}

func TestGRPCValueLimit(t *testing.T) {
	ctx, c, key := t.Context(), nodeKV(t, 0), []byte(freshPrefix())
	value := bytes.Repeat([]byte("v"), kv.MaxValueBytes+1)
	_, err := c.Put(ctx, &pb.PutRequest{Key: key, Value: value[1:]})
	check(t, err)
	_, err = c.Put(ctx, &pb.PutRequest{Key: key, Value: value})
	wantStatus(t, err, codes.InvalidArgument, "TOO_LARGE", "8388609 bytes: the limit is 8388608")

	responses, err := scan(t, c, &pb.ScanRequest{Prefix: key}, grpc.MaxCallRecvMsgSize(9<<20))
	check(t, err)
	if got := responses[0].GetRecords()[0].GetValue(); !bytes.Equal(got, value[1:]) {
		t.Errorf("read %d bytes, want the %d written", len(got), kv.MaxValueBytes)
	}
}

func TestGRPCBadInputNamesItsCauseAndChangesNothing(t *testing.T) {
	ctx, c, key := t.Context(), nodeKV(t, 0), []byte(freshPrefix())
	fromTheFuture := &pb.PutRequest{Key: key}
	fromTheFuture.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 30))
	for mention, request := range map[string]*pb.PutRequest{
		"key is empty":     {},
		"requires nothing": {Key: key, Condition: &pb.Condition{}},
		"to true":          {Key: key, Condition: &pb.Condition{Kind: &pb.Condition_Absent{}}},
		"field 99":         fromTheFuture,
	} {
		_, err := c.Put(ctx, request)
		wantStatus(t, err, codes.InvalidArgument, "INVALID", mention)
	}
	_, err := c.Put(ctx, &pb.PutRequest{Keyspace: "nowhere", Key: key})
	wantStatus(t, err, codes.NotFound, "NO_SUCH_KEYSPACE", "nowhere")
	_, err = scan(t, c, &pb.ScanRequest{Start: []byte("b"), End: []byte("a")})
	wantStatus(t, err, codes.InvalidArgument, "INVALID", "after its end")
	_, err = c.Get(ctx, &pb.GetRequest{Key: key})
	wantStatus(t, err, codes.NotFound, "NOT_FOUND", "no such key")
}

func TestGRPCTellsUnknownOutcomeFromNoEffect(t *testing.T) {
	const marker = "this write is lost"
	c, key := pb.NewKVClient(serveGRPC(t, configOver(sessionLosing(t, marker)))), []byte(freshPrefix())
	_, err := c.Put(t.Context(), &pb.PutRequest{Key: key, Value: []byte(marker)})
	wantStatus(t, err, codes.DeadlineExceeded, "UNKNOWN_OUTCOME", "outcome unknown")
	_, err = c.Put(t.Context(), &pb.PutRequest{Key: key})
	wantStatus(t, err, codes.Unavailable, "UNAVAILABLE", "no effect")
}

func TestGRPCHealthFollowsReadiness(t *testing.T) {
	var ready atomic.Bool
	config := configOver(newSession(t, session.Options{}))
	config.Ready = func() error {
		if !ready.Load() {
			return errors.New("not yet")
		}
		return nil
	}
	health := healthpb.NewHealthClient(serveGRPC(t, config))
	watch, err := health.Watch(t.Context(), &healthpb.HealthCheckRequest{})
	check(t, err)
	for _, want := range []healthpb.HealthCheckResponse_ServingStatus{
		healthpb.HealthCheckResponse_NOT_SERVING, healthpb.HealthCheckResponse_SERVING,
	} {
		ready.Store(want == healthpb.HealthCheckResponse_SERVING)
		if got, err := watch.Recv(); got.GetStatus() != want {
			t.Errorf("the watch gave %v, %v; want %v", got, err, want)
		}
		if got, err := health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: "rangekv.v1.KV"}); got.GetStatus() != want {
			t.Errorf("the check gave %v, %v; want %v", got, err, want)
		}
	}
}

func TestGRPCReflectionDescribesTheService(t *testing.T) {
	stream, err := reflectionpb.NewServerReflectionClient(dial(t, cluster.Addrs()[0])).ServerReflectionInfo(t.Context())
	check(t, err)
	check(t, stream.Send(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "rangekv.v1.KV"},
	}))
	if response, err := stream.Recv(); len(response.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("got %v, %v; want the service's file", response, err)
	}
}
