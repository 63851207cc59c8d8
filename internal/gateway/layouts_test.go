package gateway_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	pb "github.com/rangekv/rangekv/rpc/rangekvv1"
)

// people returns the name of a new keyspace of four buckets and two tenants. Its
// indexes are age, which is global, email, which is unique, and city, which is local.
func people(t *testing.T, budget int) string {
	t.Helper()
	a, name := admin.Admin{Session: newSession(t, session.Options{})}, strings.TrimSuffix(freshPrefix(), "/")
	_, err := a.CreateKeyspace(t.Context(), kv.KeyspaceSpec{Name: name, Scheme: kv.HashScheme, Buckets: 4, Separator: "/", MaxFanout: budget})
	check(t, err)
	for key, value := range map[string]string{
		"a/1": `{"age":36,"city":"Oslo","email":"a@x"}`, "a/2": `{"age":9,"city":""}`, "b/1": `{"age":"36","city":"Oslo"}`, "b/2": "plain",
	} {
		nodeSite(0).call(t, "PUT /v1/kv/"+name+"/"+key, value).wantStatus(http.StatusOK)
	}
	for _, spec := range []kv.IndexSpec{{Name: "age"}, {Name: "email", Unique: true}, {Name: "city", Local: true}} {
		spec.Keyspace, spec.Field = name, kv.Field(spec.Name)
		_, err := a.CreateIndex(t.Context(), spec, func(kv.Index) {})
		check(t, err)
	}
	return name
}

func TestHTTPScansAndQueriesAHashKeyspace(t *testing.T) {
	s, name := nodeSite(1), people(t, 0)
	for _, c := range []struct{ path, keys, fanout string }{
		{"scan/%s", "a/1 a/2 b/1 b/2", "4"},
		{"scan/%s?after=a/2&limit=1", "b/1", "4"},
		{"scan/%s?after=b/1&reverse=true", "a/2 a/1", "4"},
		{"scan/%s?after=a/&delimiter=/", "b/", "4"},
		{"scan/%s?prefix=b/&after=b/1", "b/2", "1"},
		{"scan/%s?prefix=c/", "", "1"},
		{"query/%s/age", "a/2 a/1 b/1", "1"},
		{"query/%s/age?value=36", "a/1 b/1", "1"},
		{"query/%s/age?value=36&reverse=true&limit=1", "b/1", "1"},
		{`query/%s/age?value="36"`, "b/1", "1"},
		{"query/%s/age?start=9&end=36", "a/2", "1"},
		{"query/%s/age?start=9&end=9", "", "1"},
		{"query/%s/city?value=Oslo", "a/1 b/1", "4"},
		{"query/%s/city?value=", "a/2", "4"},
		{"query/%s/city?value=Lima", "", "4"},
	} {
		r := s.call(t, "GET /v1/"+fmt.Sprintf(c.path, name), "").wantHeader("Rangekv-Fanout", c.fanout)
		if got := strings.Join(r.keys(), " "); got != c.keys || len(r.header.Get("Rangekv-Revision")) < 2 {
			t.Errorf("%s: keys %q at revision %q, want %q", r.request, got, r.header.Get("Rangekv-Revision"), c.keys)
		}
	}

	query := "GET /v1/query/" + name
	first := s.call(t, "PUT /v1/kv/"+name+"/c/1", `{"age":1}`).revision()
	s.call(t, "DELETE /v1/kv/"+name+"/c/1", "").wantStatus(http.StatusOK)
	s.call(t, query+"/age?value=1", "").wantBody("")
	s.call(t, query+"/age?value=1&keys_only=true&at="+first, "").
		wantBody(`{"key":"c/1","revision":"`+first+"\"}\n").wantHeader("Rangekv-Revision", first)

	old := s.call(t, "GET /v1/kv/"+name+"/a/1", "").revision()
	s.call(t, query+"/age?at="+old, "").wantError(http.StatusConflict, "refused", "not yet built")
	s.call(t, query+"/name?value=Ada", "").wantError(http.StatusNotFound, "no_such_index", `"name"`)
	s.call(t, "GET /v1/query/missing/age", "").wantError(http.StatusNotFound, "no_such_keyspace", "missing")
	for path, mention := range map[string]string{
		"": "no index", "/age?value=1&start=0": "not both", "/age?start=9&end=1": "after its end", "/age?prefix=a": "prefix",
		"/age?limit=-1": "limit", "/city?limit=-1": "limit", "/age?reverse=maybe": "reverse",
	} {
		s.call(t, query+path, "").wantError(http.StatusBadRequest, "invalid", mention)
	}

	// A repeat is no duplicate of itself, and does not undo what came between.
	claim := func() string {
		return s.call(t, "PUT /v1/kv/"+name+"/c/2", `{"email":"c@x"}`, "Idempotency-Key: claim").etag()
	}
	claimed := claim()
	s.call(t, "PUT /v1/kv/"+name+"/c/3", `{"email":"c@x"}`).wantError(http.StatusConflict, "duplicate", `"c/2"`)
	s.call(t, "POST /v1/txn/"+name, `{"then":[{"op":"delete","key":"c/2"},{"op":"put","key":"c/3","value":"{\"email\":\"c@x\"}"}]}`).wantStatus(http.StatusOK)
	if again, owners := claim(), s.call(t, query+"/email?value=c@x", "").keys(); again != claimed || !slices.Equal(owners, []string{"c/3"}) {
		t.Errorf("the repeat gave %s, want %s, and the owners are %q", again, claimed, owners)
	}
}

func TestGRPCScansAndQueriesAHashKeyspace(t *testing.T) {
	c, name := nodeKV(t, 2), people(t, 0)
	query := func(request *pb.QueryRequest) ([]*pb.ScanResponse, error) {
		request.Keyspace = name
		return receive(c.Query(t.Context(), request))
	}
	want := func(keys string, fanout uint32) func([]*pb.ScanResponse, error) {
		return func(got []*pb.ScanResponse, err error) {
			t.Helper()
			if err != nil || len(got) == 0 || strings.Join(keysOf(got), " ") != keys || got[0].GetFanout() != fanout || got[0].GetRevision() == 0 {
				t.Errorf("got %v, %v; want %q with a fan-out of %d", got, err, keys, fanout)
			}
		}
	}
	want("a/2 b/1", 4)(scan(t, c, &pb.ScanRequest{Keyspace: name, After: []byte("a/1"), Limit: 2}))
	want("b/1 b/2", 1)(scan(t, c, &pb.ScanRequest{Keyspace: name, Prefix: []byte("b/")}))
	want("a/1 b/1", 1)(query(&pb.QueryRequest{Index: "age", Value: new("36")}))
	want("a/1 a/2", 1)(query(&pb.QueryRequest{Index: "age", Start: "0", Reverse: true}))
	want("a/2", 4)(query(&pb.QueryRequest{Index: "city", Value: new("")}))
	want("a/2 a/1", 4)(query(&pb.QueryRequest{Index: "city", Limit: 2}))
	want("", 4)(query(&pb.QueryRequest{Index: "city", Start: "P"}))

	_, err := query(&pb.QueryRequest{Index: "name"})
	wantStatus(t, err, codes.NotFound, "NO_SUCH_INDEX", `"name"`)
	_, err = query(&pb.QueryRequest{Index: "age", Value: new("1"), End: "2"})
	wantStatus(t, err, codes.InvalidArgument, "INVALID", "not both")
	_, err = c.Put(t.Context(), &pb.PutRequest{Keyspace: name, Key: []byte("c/1"), Value: []byte(`{"email":"a@x"}`)})
	wantStatus(t, err, codes.AlreadyExists, "DUPLICATE", `"a/1"`)
}

func TestGatewaysRefuseWhatIsOverTheBudget(t *testing.T) {
	s, name := nodeSite(2), people(t, 2)
	for _, path := range []string{"scan/%s", "watch/%s?prefix=a", "query/%s/city?value=Oslo"} {
		s.call(t, "GET /v1/"+fmt.Sprintf(path, name), "").wantError(http.StatusBadRequest, "too_wide", "4 partitions")
	}
	s.call(t, "GET /v1/scan/"+name+"?prefix=a/", "").wantStatus(http.StatusOK)
	_, err := scan(t, nodeKV(t, 0), &pb.ScanRequest{Keyspace: name})
	wantStatus(t, err, codes.InvalidArgument, "TOO_WIDE", `ends with "/"`)
}

func TestQuietIncrementsOfAStripedCounter(t *testing.T) {
	s, c, key := nodeSite(0), nodeKV(t, 1), freshPrefix()
	check(t, newSession(t, session.Options{}).In(t.Context()).Stripe("default", key, 2))
	for range 2 {
		r := s.call(t, "POST /v1/incr/default/"+key+"?by=10&quiet=true", "")
		r.wantBody(`{"key":"` + key + `","revision":"` + r.revision() + "\"}\n")
		s.call(t, "POST /v1/incr/default/"+key+"?by=100&quiet=true", "", "Idempotency-Key: once").wantStatus(http.StatusOK)
		if got, err := c.Incr(t.Context(), &pb.IncrRequest{Key: []byte(key), Quiet: true}); got.GetValue() != 0 || got.GetRevision() == 0 {
			t.Errorf("got %v, %v; want only a revision", got, err)
		}
	}
	if got, err := c.Incr(t.Context(), &pb.IncrRequest{Key: []byte(key)}); got.GetValue() != 123 {
		t.Errorf("got %v, %v; want 123", got, err)
	}
	s.call(t, "GET /v1/kv/default/"+key, "").wantBody("123")
	s.call(t, "POST /v1/incr/default/"+key+"?quiet=hush", "").wantError(http.StatusBadRequest, "invalid", "quiet")
}

// metric returns the sum over the nodes of a series with no labels.
func metric(t *testing.T, name string) (sum float64) {
	t.Helper()
	for i := range cluster.HTTPAddrs() {
		_, rest, _ := strings.Cut(nodeSite(i).call(t, "GET /metrics", "").body, "\nrangekv_"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		check(t, err)
		sum += value
	}
	return sum
}

func TestMetricsCountEachScatterOnce(t *testing.T) {
	name := people(t, 0)
	for _, c := range []struct {
		path                 string
		scatters, partitions float64
	}{
		{"scan/%s", 1, 4}, {"query/%s/city?value=Oslo", 1, 4}, {"scan/%s?prefix=a/", 0, 0}, {"query/%s/age?value=9", 0, 0},
	} {
		scatters, partitions := metric(t, "scatters_total"), metric(t, "scatter_partitions_total")
		nodeSite(0).call(t, "GET /v1/"+fmt.Sprintf(c.path, name), "").wantStatus(http.StatusOK)
		scatters, partitions = metric(t, "scatters_total")-scatters, metric(t, "scatter_partitions_total")-partitions
		if scatters != c.scatters || partitions != c.partitions {
			t.Errorf("%s counted as %v scatters of %v partitions, want %v of %v", c.path, scatters, partitions, c.scatters, c.partitions)
		}
	}
}
