package gateway_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/rangekv/rangekv/rpc/rangekvv1"
)

func TestHTTPTransaction(t *testing.T) {
	s, p := nodeSite(0), freshPrefix()
	body := strings.ReplaceAll(`{"if":[{"key":"@a","absent":true}],"then":[{"op":"put","key":"@a","value":"x"},
		{"op":"incr","key":"@n","by":-5},{"op":"get","key":"@b"}]}`, "@", p)
	answer := s.call(t, "POST /v1/txn/default", body).wantStatus(http.StatusOK)
	answer.wantBody(fmt.Sprintf(`{"revision":"%[1]s","results":[{},{"key":"%[2]sn","value":"-5","revision":"%[1]s"},{"key":"%[2]sb","absent":true}]}`+"\n",
		gjson.Get(answer.body, "revision").Str, p))
	s.call(t, "POST /v1/txn/default", body).wantError(http.StatusPreconditionFailed, "condition_failed", "condition 1")
	for second, mention := range map[string]string{
		`{"op":"put","key":"k"}`:                      `operation 2: it has no "value"`,
		`{"op":"get","key":"k","value":"v"}`:          `"value" does not belong`,
		`{"op":"put","key":"k","value":"","ttl":"0"}`: "TTL",
		`{"op":"delete_span"}`:                        "unbounded",
		`{"op":"swap"}`:                               "the choices are",
	} {
		s.call(t, "POST /v1/txn/default", `{"then":[{"op":"incr","key":"`+p+`n"},`+second+`]}`).wantError(http.StatusBadRequest, "invalid", mention)
	}
	s.call(t, "GET /v1/kv/default/"+p+"n", "").wantBody("-5")
}

func TestHTTPRepeatsWithAnIdempotencyKeyApplyOnce(t *testing.T) {
	keys := storeAcrossRanges(t, freshPrefix(), []byte("0"))
	first, last := keys[0], keys[len(keys)-1]
	txn := fmt.Sprintf(`{"then":[{"op":"incr","key":%q},{"op":"incr","key":%q}]}`, first, last)
	for line, body := range map[string]string{"POST /v1/incr/default/" + first: "", "POST /v1/txn/default": txn} {
		answer := nodeSite(0).call(t, line, body, "Idempotency-Key: once").wantStatus(http.StatusOK)
		nodeSite(1).call(t, line, body, "Idempotency-Key: once").wantBody(answer.body)
	}
	nodeSite(2).call(t, "GET /v1/kv/default/"+first, "").wantBody("2")
	nodeSite(2).call(t, "GET /v1/kv/default/"+last, "").wantBody("1")
}

func TestHTTPWatchSeesAKeyComeAndExpire(t *testing.T) {
	s, p := nodeSite(0), freshPrefix()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+string(s)+"/v1/watch/default?prefix="+p, nil)
	check(t, err)
	answer, err := http.DefaultClient.Do(request)
	check(t, err)
	defer answer.Body.Close()
	s.call(t, "PUT /v1/kv/default/"+p+"k?ttl=50ms", "v").wantStatus(http.StatusOK)
	lines := bufio.NewScanner(answer.Body)
	for _, want := range []string{`"value":"v"`, `"deleted":true`} {
		if lines.Scan(); !strings.Contains(lines.Text(), want) || !strings.Contains(lines.Text(), p+"k") {
			t.Fatalf("the next line is %q, %v; want %s", lines.Text(), lines.Err(), want)
		}
	}
}

func TestGRPCTransactionIsWatchedWhole(t *testing.T) {
	c, p := nodeKV(t, 0), freshPrefix()
	stream, err := c.Watch(t.Context(), &pb.WatchRequest{Prefix: []byte(p)})
	check(t, err)
	_, err = stream.Recv() // it has begun
	check(t, err)
	put := &pb.PutRequest{Key: []byte(p + "a"), Ttl: durationpb.New(-time.Second)}
	request := &pb.TxnRequest{Operations: []*pb.Operation{
		{Kind: &pb.Operation_Incr{Incr: &pb.IncrRequest{Key: []byte(p + "n")}}}, {Kind: &pb.Operation_Put{Put: put}},
	}}
	_, err = c.Txn(t.Context(), request)
	wantStatus(t, err, codes.InvalidArgument, "INVALID", "operation 2")
	put.Ttl = durationpb.New(time.Hour)
	result, err := c.Txn(t.Context(), request)
	check(t, err)
	var got []string
	for through := uint64(0); through < result.GetRevision(); {
		response, err := stream.Recv()
		check(t, err)
		through = response.GetThrough()
		for _, event := range response.GetEvents() {
			got = append(got, fmt.Sprintf("%s=%s %t", event.GetRecord().GetKey()[len(p):], event.GetRecord().GetValue(), event.GetMore()))
		}
	}
	if want := "[a= true n=1 false]"; fmt.Sprint(got) != want || string(result.GetResults()[0].GetValue()) != "1" {
		t.Errorf("the events are %q, want %s; the results are %v", got, want, result.GetResults())
	}
}
