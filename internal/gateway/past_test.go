package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/rangekv/rangekv/rpc/rangekvv1"
)

func TestHTTPReadsManyKeysFromASnapshot(t *testing.T) {
	s, keys := nodeSite(0), storeAcrossRanges(t, freshPrefix(), []byte("old"))
	snapshot := gjson.Parse(s.call(t, "POST /v1/snapshot?ttl=1m", "").wantStatus(http.StatusOK).body)
	path, at := "/v1/snapshot/"+snapshot.Get("id").Str, snapshot.Get("revision").Str
	store(t, []byte("new"), keys[0], keys[9])

	txn := "POST /v1/txn/default?at=" + at
	answer := s.call(t, txn, fmt.Sprintf(`{"then":[{"op":"get","key":%q},{"op":"get","key":%q}]}`, keys[0], keys[9])).wantStatus(http.StatusOK)
	if got, want := gjson.Get(answer.body, "[revision,results.#.value]").Raw, `["`+at+`",["old","old"]]`; got != want {
		t.Errorf("the gets gave %s, want %s", got, want)
	}
	for body, mention := range map[string]string{
		`{"then":[{"op":"get","key":"@"},{"op":"delete","key":"@"}]}`:         "operation 2",
		`{"if":[{"key":"@","present":true}],"then":[{"op":"get","key":"@"}]}`: "only gets",
	} {
		s.call(t, txn, strings.ReplaceAll(body, "@", keys[0])).wantError(http.StatusBadRequest, "invalid", mention)
	}
	s.call(t, "GET /v1/kv/default/"+keys[0], "").wantBody("new")

	renewed := gjson.Parse(nodeSite(1).call(t, "PUT "+path+"?ttl=24h", "").wantHeader("Rangekv-Revision", at).body)
	if longer := renewed.Get("expires").Time().Sub(snapshot.Get("expires").Time()); longer < 24*time.Hour-time.Minute {
		t.Errorf("%s was renewed as %s", snapshot, renewed)
	}
	for range 2 {
		nodeSite(2).call(t, "DELETE "+path, "").wantStatus(http.StatusOK)
	}
	s.call(t, "PUT "+path+"?ttl=1m", "").wantError(http.StatusNotFound, "not_found", "no such snapshot")
}

func TestHTTPRefusesBadRequestsAboutThePast(t *testing.T) {
	for line, mention := range map[string]string{
		"POST /v1/snapshot":                    `"ttl"`,
		"POST /v1/snapshot?ttl=60":             "its unit",
		"POST /v1/snapshot?ttl=0s":             "1s to 24h",
		"POST /v1/snapshot?ttl=-1m":            "1s to 24h",
		"POST /v1/snapshot?ttl=24h1s":          "1s to 24h",
		"POST /v1/snapshot/default?ttl=1m":     "every keyspace",
		"PUT /v1/snapshot?ttl=1m":              "not the ID",
		"DELETE /v1/snapshot/17":               "not the ID",
		"POST /v1/txn/default?at=yesterday":    "30s ago",
		"GET /v1/watch/default?key=":           "empty",
		"GET /v1/watch/default?key=a&prefix=a": "not both",
	} {
		nodeSite(0).call(t, line, "").wantError(http.StatusBadRequest, "invalid", mention)
	}
}

func TestHTTPWatchesOneKey(t *testing.T) {
	key := freshPrefix()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+string(nodeSite(0))+"/v1/watch/default?key="+key, nil)
	check(t, err)
	answer, err := http.DefaultClient.Do(request)
	check(t, err)
	defer answer.Body.Close()
	store(t, nil, key+"longer", key)
	want := `{"key":"` + key + `",`
	if got, err := io.ReadAll(io.LimitReader(answer.Body, int64(len(want)))); string(got) != want {
		t.Errorf("the watch began with %s, %v; want %s", got, err, want)
	}
}

func TestGRPCReadsASnapshotByRevisionOrByTime(t *testing.T) {
	c, ctx, key := nodeKV(t, 0), t.Context(), []byte(freshPrefix())
	store(t, []byte("old"), string(key))
	snapshot, err := c.CreateSnapshot(ctx, &pb.CreateSnapshotRequest{Ttl: durationpb.New(time.Minute)})
	check(t, err)
	store(t, []byte("new"), string(key)+"longer", string(key))
	taken := snapshot.GetExpires().AsTime().Add(-time.Minute).Format(time.RFC3339Nano)

	got, err := c.Get(ctx, &pb.GetRequest{Key: key, AtTime: taken})
	check(t, err)
	pages, err := scan(t, c, &pb.ScanRequest{Prefix: key, AtTime: taken})
	check(t, err)
	values := [][]byte{got.GetValue(), pages[0].GetRecords()[0].GetValue()}
	get := &pb.GetRequest{Key: key}
	gets := []*pb.Operation{{Kind: &pb.Operation_Get{Get: get}}}
	for _, request := range []*pb.TxnRequest{{Operations: gets, At: snapshot.GetRevision()}, {Operations: gets, AtTime: taken}} {
		result, err := c.Txn(ctx, request)
		check(t, err)
		values = append(values, result.GetResults()[0].GetValue())
	}
	stream, err := c.Watch(ctx, &pb.WatchRequest{Key: key, AfterTime: taken})
	check(t, err)
	changes, err := stream.Recv()
	check(t, err)
	for _, event := range changes.GetEvents() {
		values = append(values, event.GetRecord().GetValue())
	}
	if want := "[old old old old new]"; fmt.Sprintf("%s", values) != want {
		t.Errorf("the get, the scan, the transactions and the watch gave %s, want %s", values, want)
	}

	_, err = c.Get(ctx, &pb.GetRequest{Key: key, AtTime: "4m ago"})
	wantStatus(t, err, codes.NotFound, "NOT_FOUND", "no such key")
	_, err = c.Get(ctx, &pb.GetRequest{Key: key, At: 1, AtTime: taken})
	wantStatus(t, err, codes.InvalidArgument, "INVALID", "not both")
	_, err = receive(c.Query(ctx, &pb.QueryRequest{Index: "x", AtTime: "yesterday"}))
	wantStatus(t, err, codes.InvalidArgument, "INVALID", "at_time")
	get.AtTime = taken
	_, err = c.Txn(ctx, &pb.TxnRequest{Operations: gets})
	wantStatus(t, err, codes.InvalidArgument, "INVALID", "operation 1")

	renewal := &pb.RenewSnapshotRequest{Id: snapshot.GetId()}
	_, err = c.RenewSnapshot(ctx, renewal)
	wantStatus(t, err, codes.InvalidArgument, "INVALID", "1s to 24h")
	renewal.Ttl = durationpb.New(time.Hour)
	if renewed, err := nodeKV(t, 1).RenewSnapshot(ctx, renewal); renewed.GetRevision() != snapshot.GetRevision() {
		t.Errorf("%v was renewed as %v, %v", snapshot, renewed, err)
	}
	_, err = c.ReleaseSnapshot(ctx, &pb.ReleaseSnapshotRequest{Id: snapshot.GetId()})
	check(t, err)
	_, err = c.RenewSnapshot(ctx, renewal)
	wantStatus(t, err, codes.NotFound, "NOT_FOUND", "no such snapshot")
}
