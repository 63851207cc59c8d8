package node_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/internal/gateway"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

// level is the least that an endpoint takes, or the most that a credential has, when it comes to the key "theirs".
type level int

const (
	anyone level = iota
	anyToken
	reader
	writer
	administrator
	nodesOnly
)

type credential struct {
	name, token string
	has         level
}

var theirs = []byte("theirs")

var grpcEndpoints = map[string]struct {
	takes   level
	request proto.Message
}{
	"/grpc.health.v1.Health/Check": {anyone, &healthpb.HealthCheckRequest{}},
	"/grpc.health.v1.Health/List":  {anyone, &healthpb.HealthListRequest{}},
	"/grpc.health.v1.Health/Watch": {anyone, &healthpb.HealthCheckRequest{}},

	"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo":      {anyToken, listServices},
	"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": {anyToken, listServices},

	"/rangekv.v1.KV/Get":    {reader, &rangekvv1.GetRequest{Key: theirs}},
	"/rangekv.v1.KV/Scan":   {reader, &rangekvv1.ScanRequest{}},
	"/rangekv.v1.KV/Watch":  {reader, &rangekvv1.WatchRequest{Prefix: theirs}},
	"/rangekv.v1.KV/Query":  {reader, &rangekvv1.QueryRequest{Keyspace: "indexed", Index: "x"}},
	"/rangekv.v1.KV/Put":    {writer, &rangekvv1.PutRequest{Key: theirs, Value: []byte("1")}},
	"/rangekv.v1.KV/Delete": {writer, &rangekvv1.DeleteRequest{Key: theirs}},
	"/rangekv.v1.KV/Incr":   {writer, &rangekvv1.IncrRequest{Key: theirs}},
	"/rangekv.v1.KV/Txn": {writer, &rangekvv1.TxnRequest{Operations: []*rangekvv1.Operation{
		{Kind: &rangekvv1.Operation_DeleteSpan{DeleteSpan: &rangekvv1.DeleteSpan{Start: []byte("mine/"), End: []byte("z")}}},
	}}},
	"/rangekv.v1.KV/Unknown": {administrator, &emptypb.Empty{}},

	"/rangekv.v1.KV/CreateSnapshot":  {anyToken, &rangekvv1.CreateSnapshotRequest{Ttl: durationpb.New(time.Second)}},
	"/rangekv.v1.KV/RenewSnapshot":   {anyToken, &rangekvv1.RenewSnapshotRequest{Id: noSnapshot, Ttl: durationpb.New(time.Second)}},
	"/rangekv.v1.KV/ReleaseSnapshot": {anyToken, &rangekvv1.ReleaseSnapshotRequest{Id: noSnapshot}},
}

const noSnapshot = "0123456789abcdef"

var listServices = &reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}

var httpEndpoints = map[string]level{
	"GET /healthz": anyone, "GET /readyz": anyone, "GET /help": anyToken, "GET /metrics": reader,

	"GET /v1/kv/default/theirs": reader, "HEAD /v1/kv/default/theirs": reader, "GET /v1/scan/default": reader,
	"GET /v1/watch/default?start=mine/": reader, "GET /v1/query/indexed/x": reader,
	"PUT /v1/kv/default/theirs": writer, "DELETE /v1/kv/default/theirs": writer, "POST /v1/incr/default/theirs": writer, "POST /v1/txn/default": writer,

	"POST /v1/snapshot/?ttl=1s": anyToken, "PUT /v1/snapshot/" + noSnapshot + "?ttl=1s": anyToken, "DELETE /v1/snapshot/" + noSnapshot: anyToken,

	"GET /": administrator, "GET /console/": administrator, "GET /console/web/": administrator,
	"GET /console/api/cluster": administrator, "GET /console/api/activity": administrator,
	"GET /console/api/events": administrator, "GET /console/api/ranges": administrator,

	"GET /debug/pprof/": administrator, "GET /debug/pprof/cmdline": administrator, "GET /debug/pprof/goroutine": administrator,
	"GET /debug/pprof/symbol": administrator, "GET /debug/pprof/profile?seconds=1": administrator, "GET /debug/pprof/trace?seconds=0.01": administrator,

	"GET /unknown": administrator, "GET /healthz/../metrics": administrator, "GET /%68ealthz": administrator, "GET /console/v1/kv/default/theirs": administrator,
}

var streamOps = map[level][]kv.Op{
	anyToken: {kv.OpPing, kv.OpNow, kv.OpTopology, kv.OpOverview, kv.OpPin, kv.OpFetch, kv.OpCommit},
	reader:   {kv.OpGet, kv.OpLocate, kv.OpLookup},
	writer:   {kv.OpPut, kv.OpDelete, kv.OpIncr},
	administrator: {
		kv.OpScan, kv.OpChanges, kv.OpAwait, kv.OpQuery, kv.OpTxn, kv.OpPrepare, kv.OpAbort, kv.OpResolve, kv.OpRenew, kv.OpForget, kv.OpVouch,
		kv.OpSplit, kv.OpLead, kv.OpChecksum, kv.OpMerge, kv.OpMove, kv.OpCancel, kv.OpConfigure, kv.OpDecommission, kv.OpPlace,
		kv.OpCreateKeyspace, kv.OpDropKeyspace, kv.OpAlterKeyspace, kv.OpCreateIndex, kv.OpDropIndex, kv.OpAllowStripes,
		kv.OpEvents, kv.OpView, kv.OpReplicas, kv.OpDigest, kv.OpTry, kv.OpSamples, kv.OpActivity, kv.OpInit, kv.OpCreateToken, kv.OpRevokeToken,
	},
	nodesOnly: {
		kv.OpFreeze, kv.OpThaw, kv.OpReadIndex, kv.OpSchema, kv.OpRegister, kv.OpAllocate, kv.OpPublish, kv.OpReport, kv.OpDepart, kv.OpAudit,
		kv.OpTended, kv.OpFrozen, kv.OpFeed, kv.OpProbe, kv.OpJoin, kv.OpCheck, kv.OpUnchanged, kv.OpErase, kv.OpGuard, kv.OpCover,
	},
}

var nodeChannels = []rpc.Channel{rpc.BeatChannel, rpc.DataChannel, rpc.BulkChannel}

// errands are what OpFetch and OpCommit carry.
var errands = map[string]struct {
	takes level
	run   func(access.Caller) error
}{
	"scan":  {reader, func(c access.Caller) error { return first(c.Scan(access.Listing{})) }},
	"query": {reader, func(c access.Caller) error { return first(c.Query(access.Query{Keyspace: "indexed", Index: "x"})) }},
	"watch": {reader, func(c access.Caller) error { return first(c.Watch("", kv.Selection{}, 0)) }},
	"commit": {writer, func(c access.Caller) error {
		_, err := c.Write(kv.Txn{Steps: []kv.Step{{Op: kv.OpDelete, Key: kv.Default.Key("mine/a")}, {Op: kv.OpDelete, Key: kv.Default.Key("theirs")}}})
		return err
	}},
	"stripe": {administrator, func(c access.Caller) error { return c.Stripe("", "theirs", 1) }},
}

func first[T any](results iter.Seq2[T, error]) error {
	for _, err := range results {
		return err
	}
	return nil
}

// heedless is a client that believes that its token allows everything, so that only the node can refuse it.
type heedless struct {
	access.Driver
	catalog kv.Catalog
}

func (s *secured) heedless(token string) access.Caller {
	s.t.Helper()
	overview, err := s.admin.Session.Overview(s.ctx)
	must(s.t, err)
	overview.Catalog.Grant = &kv.Grant{Right: kv.Administer}
	return access.Caller{Driver: &heedless{Driver: s.session(token).In(s.ctx).Driver, catalog: overview.Catalog}, HasToken: true}
}

func (h *heedless) Catalog() *kv.Catalog { return &h.catalog }

func (h *heedless) Learn(*kv.Catalog) {}

func (h *heedless) Do(request kv.Request) kv.Reply {
	if request.Op == kv.OpOverview {
		return kv.Reply{Value: kv.JSON(kv.Overview{Catalog: h.catalog})}
	}
	return h.Driver.Do(request)
}

func TestEveryEndpointTakesOnlyTheRightCredentials(t *testing.T) {
	s := startSecured(t, 1)
	_, err := s.admin.CreateKeyspace(s.ctx, kv.KeyspaceSpec{Name: "indexed", Scheme: kv.RangeScheme})
	must(t, err)
	_, err = s.admin.CreateIndex(s.ctx, kv.IndexSpec{Keyspace: "indexed", Name: "x", Field: "f", Local: true}, func(kv.Index) {})
	must(t, err)
	all := kv.Grant{Right: kv.Administer}
	credentials := []credential{
		{"no token", "", anyone},
		{"a wrong token", auth.NewSecret(), anyone},
		{"another CA's admin", newAuthority(t).root, anyone},
		{"a revoked token", s.token("gone", all), anyone},
		{"a revoked admin from the CA", s.signedAdmin("gone"), anyone},
		{"an admin of another keyspace", s.token("keyspace", kv.Grant{Right: kv.Administer, Keyspace: "other"}), anyToken},
		{"an admin of another prefix", s.token("prefix", kv.Grant{Right: kv.Administer, Keyspace: "default", Prefix: "mine/"}), anyToken},
		{"a reader", s.token("reader", kv.Grant{Right: kv.Read}), reader},
		{"a writer", s.token("writer", kv.Grant{Right: kv.Write}), writer},
		{"an admin", s.token("admin", all), administrator},
		{"the first admin", s.root, administrator},
	}
	s.revoke("gone")
	s.revoke("ca:gone")
	config, web := s.clientTLS(), s.web()
	conn := s.grpc(config)
	for _, c := range credentials {
		judge := func(endpoint string, takes level, got kv.Code) {
			t.Helper()
			want := kv.OK
			if c.has < takes && c.has == anyone {
				want = kv.Unauthenticated
			} else if c.has < takes {
				want = kv.Forbidden
			}
			if got != want {
				t.Errorf("%s with %s: %v, want %v", endpoint, c.name, got, want)
			}
		}
		for method, e := range grpcEndpoints {
			judge(method, e.takes, s.tryGRPC(conn, method, e.request, c.token))
		}
		for line, takes := range httpEndpoints {
			judge(line, takes, s.tryHTTP(web, line, c))
		}
		for takes, ops := range streamOps {
			for _, op := range ops {
				judge(fmt.Sprint("operation ", op), takes, s.tryOp(config, op, c.token))
			}
		}
		for name, e := range errands {
			if c.has < administrator { // an admin does these for itself
				judge("the errand "+name, e.takes, verdict(e.run(s.heedless(c.token))))
			}
		}
		for _, channel := range nodeChannels {
			wantCode(t, fmt.Sprint("channel ", channel, " with ", c.name), s.tryChannel(config, channel, c.token), kv.Unauthenticated, "only a node")
		}
	}

	own, foreign := s.nodeTLS(), s.clientTLS()
	foreign.Certificates = newAuthority(t).nodeTLS().Certificates
	for _, channel := range append(nodeChannels, rpc.ClientChannel) {
		wantCode(t, "a node's stream", s.tryChannel(own, channel, ""), kv.OK, "")
		wantCode(t, "a stream from another CA's node", s.tryChannel(foreign, channel, ""), kv.Unauthenticated, "unknown authority")
		_, err := rpc.Open(s.ctx, rpc.DialTCP, s.addrs[0], rpc.Hello{Channel: channel})
		wantCode(t, "a stream without TLS", err, kv.Unauthenticated, "only TLS")
	}
	if got := s.tryOp(own, kv.OpProbe, ""); got != kv.OK {
		t.Errorf("a node's probe: %v", got)
	}
	if got := s.tryGRPC(s.grpc(own), "/rangekv.v1.KV/Get", &rangekvv1.GetRequest{Key: theirs}, ""); got != kv.Unauthenticated {
		t.Errorf("gRPC with a certificate and no token: %v", got)
	}
}

// verdict is kv.OK for any answer that comes of having been let in.
func verdict(err error) kv.Code {
	switch code := kv.CodeOf(err); code {
	case kv.Unauthenticated, kv.Forbidden, kv.Unavailable:
		return code
	default:
		return kv.OK
	}
}

func (s *secured) tryGRPC(conn *grpc.ClientConn, method string, request proto.Message, token string) kv.Code {
	ctx, cancel := context.WithCancel(bearing(s.ctx, token))
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method)
	if err == nil {
		_ = stream.SendMsg(request) // the reason for a failure comes with the reply
		err = stream.RecvMsg(new(emptypb.Empty))
	}
	return map[codes.Code]kv.Code{codes.Unauthenticated: kv.Unauthenticated, codes.PermissionDenied: kv.Forbidden, codes.Unavailable: kv.Unavailable}[status.Code(err)]
}

// tryHTTP gives the token as a program does, and then as a browser does.
func (s *secured) tryHTTP(web *http.Transport, line string, c credential) (code kv.Code) {
	s.t.Helper()
	if strings.Contains(line, "/profile") && c.has == administrator {
		line = "GET /debug/pprof/heap" // since that one takes a second
	}
	body := map[string]string{"PUT /v1/kv/default/theirs": "1", "POST /v1/txn/default": `{"then":[{"op":"delete","key":"theirs"}]}`}[line]
	requests := []*http.Request{s.request(line, body, c.token), s.request(line, body, "")}
	requests[1].SetBasicAuth("anyone", c.token)
	for i, request := range requests {
		response, err := web.RoundTrip(request)
		must(s.t, err)
		response.Body.Close()
		got := map[int]kv.Code{401: kv.Unauthenticated, 403: kv.Forbidden, 500: kv.Unavailable}[response.StatusCode]
		if asks := strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Basic "); asks != (got == kv.Unauthenticated) || i > 0 && got != code {
			s.t.Errorf("%s with %s answered %s and %q, after %v", line, c.name, response.Status, response.Header["Www-Authenticate"], code)
		}
		code = got
	}
	return code
}

// tryOp sends a request that names no range, and whose body asks for nothing, so that it changes nothing.
func (s *secured) tryOp(config *tls.Config, op kv.Op, token string) kv.Code {
	request := kv.Request{Op: op, Key: kv.Default.Key("theirs"), Value: []byte("{}")}
	_, err := rpc.Ask(s.ctx, rpc.Secure(rpc.DialTCP, config, token), s.addrs[0], request)
	return verdict(err)
}

func (s *secured) tryChannel(config *tls.Config, channel rpc.Channel, token string) error {
	hello := rpc.Hello{Channel: channel, Cluster: s.admin.Session.In(s.ctx).Catalog().Cluster, From: 2, To: 1}
	conn, err := rpc.Open(s.ctx, rpc.Secure(rpc.DialTCP, config, token), s.addrs[0], hello)
	if err != nil {
		return err
	}
	return conn.Close()
}

// declared returns what a pattern's groups match in some of the tree's files, other than tests.
func declared(t *testing.T, glob, pattern string) (matches [][]string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("../..", glob))
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if must(t, err); !strings.HasSuffix(path, "_test.go") {
			matches = append(matches, regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(string(text), -1)...)
		}
	}
	if matches == nil {
		t.Fatalf("nothing in %s matches %s", glob, pattern)
	}
	return matches
}

func TestTheTablesListEveryEndpoint(t *testing.T) {
	server := gateway.NewGRPC(gateway.Config{})
	defer server.Stop()
	for service, info := range server.GetServiceInfo() {
		for _, method := range info.Methods {
			if _, ok := grpcEndpoints["/"+service+"/"+method.Name]; !ok {
				t.Errorf("grpcEndpoints lacks %s of %s", method.Name, service)
			}
		}
	}

	var lines []string
	for _, handled := range declared(t, "internal/*/*.go", `\.Handle(?:Func)?\("(/[^"{]*)`) {
		lines = append(lines, "GET "+handled[1])
	}
	for _, view := range declared(t, "internal/console/console.go", `^\t+"(\w+)":`) {
		lines = append(lines, "GET /console/api/"+view[1])
	}
	resource := ""
	for _, entry := range declared(t, "internal/gateway/http_api.go", `^\t"(\w+)": \{$|^\t\thttp\.Method(\w+):`) {
		if resource = cmp.Or(entry[1], resource); entry[2] != "" {
			lines = append(lines, strings.ToUpper(entry[2])+" /v1/"+resource+"/")
		}
	}
	for _, line := range lines {
		listed := false
		for tried := range httpEndpoints {
			tried, _, _ = strings.Cut(tried, "?")
			listed = listed || tried == line || strings.HasSuffix(line, "/") && strings.HasPrefix(tried, line)
		}
		if !listed {
			t.Errorf("httpEndpoints lacks %s", line)
		}
	}

	var ops []kv.Op
	for _, listed := range streamOps {
		ops = append(ops, listed...)
	}
	slices.Sort(ops)
	for what, counts := range map[string][2]int{
		"streamOps":    {len(slices.Compact(ops)), len(declared(t, "kv/*.go", `^(?:\t|const )Op[A-Z]\w*(?: Op| =|$)`))},
		"nodeChannels": {len(nodeChannels), len(declared(t, "rpc/*.go", `^\t\w+Channel$`))},
		"errands":      {len(errands), len(declared(t, "internal/access/errand.go", `^\t\w+Errand\b`))},
	} {
		if counts[0] != counts[1] {
			t.Errorf("%s has %d, and the code %d: list each new one, and say in auth.Pass.Vet who may send an operation", what, counts[0], counts[1])
		}
	}
}
