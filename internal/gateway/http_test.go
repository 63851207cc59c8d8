package gateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/gateway"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// site is the address of an HTTP port.
type site string

func nodeSite(i int) site { return site(cluster.HTTPAddrs()[i]) }

func serveHTTP(t *testing.T, handler http.Handler) site {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return site(server.Listener.Addr().String())
}

type response struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    string
	// broken is why the body did not arrive whole.
	broken error
}

// call sends "METHOD /path", with headers given as "Name: value".
func (s site) call(t *testing.T, line, body string, headers ...string) response {
	t.Helper()
	return s.stream(t, line, strings.NewReader(body), headers...)
}

func (s site) stream(t *testing.T, line string, body io.Reader, headers ...string) response {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+string(s)+path, body)
	check(t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Add(name, value)
		}
	}
	answer, err := http.DefaultTransport.RoundTrip(request)
	check(t, err)
	defer answer.Body.Close()
	return readResponse(t, fmt.Sprintf("%.100s %q", line, headers), answer)
}

// raw writes all of text before it reads, as simple clients do.
func (s site) raw(t *testing.T, text string) response {
	t.Helper()
	conn, err := net.Dial("tcp", string(s))
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, text)
	check(t, err)
	check(t, conn.(*net.TCPConn).CloseWrite())
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer answer.Body.Close()
	return readResponse(t, fmt.Sprintf("%.100q", text), answer)
}

func readResponse(t *testing.T, request string, answer *http.Response) response {
	body, err := io.ReadAll(answer.Body)
	return response{t: t, request: request, status: answer.StatusCode, header: answer.Header, body: string(body), broken: err}
}

func (r response) wantStatus(status int) response {
	r.t.Helper()
	if r.status != status || r.broken != nil {
		r.t.Fatalf("%s: status %d, want %d; body %.300q, %v", r.request, r.status, status, r.body, r.broken)
	}
	return r
}

func (r response) wantBody(body string) response {
	r.t.Helper()
	if r.wantStatus(http.StatusOK); r.body != body {
		r.t.Errorf("%s: body %.300q, want %.300q", r.request, r.body, body)
	}
	return r
}

func (r response) wantHeader(name, value string) response {
	r.t.Helper()
	if got := r.header.Get(name); got != value {
		r.t.Errorf("%s: %s is %q, want %q", r.request, name, got, value)
	}
	return r
}

func (r response) wantError(status int, code, mention string) response {
	r.t.Helper()
	r.wantStatus(status).wantHeader("Content-Type", "application/json")
	var body struct {
		Error struct{ Code, Message string }
	}
	check(r.t, json.Unmarshal([]byte(r.body), &body))
	if body.Error.Code != code || !strings.Contains(body.Error.Message, mention) {
		r.t.Errorf("%s: error %+v, want code %s and a mention of %q", r.request, body.Error, code, mention)
	}
	return r
}

func (r response) etag() string {
	r.t.Helper()
	return r.wantStatus(http.StatusOK).header.Get("ETag")
}

func (r response) revision() string {
	r.t.Helper()
	return strings.Trim(r.etag(), `"`)
}

func (r response) keys() (keys []string) {
	r.t.Helper()
	for line := range strings.Lines(r.wantStatus(http.StatusOK).body) {
		var record struct{ Key string }
		check(r.t, json.Unmarshal([]byte(line), &record))
		keys = append(keys, record.Key)
	}
	return keys
}

func TestHTTPValuesAreSeenOnEveryNode(t *testing.T) {
	path := "/v1/kv/default/" + freshPrefix()
	for _, value := range []string{"Ada", "", "\x00\xff\n", strings.Repeat("v", kv.MaxValueBytes)} {
		etag := nodeSite(0).call(t, "PUT "+path, value).etag()
		nodeSite(1).call(t, "GET "+path, "").wantBody(value).wantHeader("ETag", etag)
		nodeSite(2).call(t, "HEAD "+path, "").wantBody("").wantHeader("Content-Length", fmt.Sprint(len(value)))
	}
	nodeSite(1).call(t, "DELETE "+path, "").wantBody("")
	nodeSite(2).call(t, "DELETE "+path, "").wantBody("")
	nodeSite(0).call(t, "GET "+path, "").wantError(404, "not_found", "no such key")
}

func TestHTTPKeysAreDecodedAndNeverCleaned(t *testing.T) {
	node, prefix := nodeSite(0), freshPrefix()
	var want []string
	for path, key := range map[string]string{
		"a/b": "a/b", "a//b": "a//b", "a/../b": "a/../b", "./b": "./b", "b/": "b/", "/b": "/b",
		"c%2Fd": "c/d", "%252F": "%2F", "a+b%20c": "a+b c", "%3F%23%00%0D%0A": "?#\x00\r\n", "%C3%A9": "é",
	} {
		node.call(t, "PUT /v1/kv/default/"+prefix+path, key).wantStatus(200)
		node.call(t, "GET /v1/kv/default/"+url.PathEscape(prefix+key), "").wantBody(key)
		want = append(want, prefix+key)
	}
	slices.Sort(want)
	if got := node.call(t, "GET /v1/scan/default?prefix="+prefix, "").keys(); !slices.Equal(got, want) {
		t.Errorf("stored %q, want %q", got, want)
	}
}

func TestHTTPLongestKeyFitsWhenEscaped(t *testing.T) {
	prefix := freshPrefix()
	key := prefix + strings.Repeat("%FE", kv.MaxKeyBytes-len(prefix))
	nodeSite(0).call(t, "PUT /v1/kv/default/"+key, "v").wantStatus(200)
	scan := nodeSite(0).call(t, "GET /v1/scan/default?prefix="+key+"&start="+key+"&end="+key+"%00", "")
	if len(scan.keys()) != 1 || !strings.Contains(scan.body, `"key_base64"`) {
		t.Errorf("the scan gave %.100q, want one record with key_base64", scan.body)
	}
}

func TestHTTPConditions(t *testing.T) {
	node, path := nodeSite(1), "/v1/kv/default/"+freshPrefix()
	node.call(t, "PUT "+path, "x", "If-Match: *").wantError(412, "condition_failed", "does not exist").wantHeader("ETag", "")
	first := node.call(t, "PUT "+path, "1", "If-None-Match: *").etag()
	node.call(t, "PUT "+path, "x", "If-None-Match: *").wantStatus(412).wantHeader("ETag", first)
	second := node.call(t, "PUT "+path, "2", "If-Match: "+first).etag()
	node.call(t, "PUT "+path, "x", "If-Match: "+first).wantStatus(412).wantHeader("ETag", second)
	node.call(t, "DELETE "+path, "", "If-Match: "+first).wantStatus(412)

	node.call(t, "GET "+path, "", "If-Match: "+first).wantStatus(412)
	node.call(t, "GET "+path, "", "If-Match: "+second).wantBody("2")
	node.call(t, "GET "+path, "", "If-None-Match: "+first).wantBody("2")
	node.call(t, "GET "+path, "", "If-None-Match: "+second).wantStatus(304)

	unquoted := node.call(t, "PUT "+path, "3", "If-Match: *").revision()
	node.call(t, "DELETE "+path, "", "If-Match: "+unquoted).wantStatus(200)
	node.call(t, "GET "+path, "").wantStatus(404)
}

func TestHTTPIncr(t *testing.T) {
	node, key := nodeSite(2), freshPrefix()
	for _, step := range []struct{ query, value string }{{"", "1"}, {"?by=41", "42"}, {"?by=-2", "40"}} {
		r := node.call(t, "POST /v1/incr/default/"+key+step.query, "")
		r.wantBody(fmt.Sprintf(`{"key":%q,"value":%q,"revision":%s}`+"\n", key, step.value, r.etag()))
	}
	node.call(t, "POST /v1/incr/default/"+key+"?by=9223372036854775807", "").wantError(400, "overflow", "40")
	node.call(t, "PUT /v1/kv/default/"+key, "forty").wantStatus(200)
	node.call(t, "POST /v1/incr/default/"+key, "").wantError(400, "not_a_counter", "decimal")
}

func TestHTTPScanSelectsKeys(t *testing.T) {
	prefix := freshPrefix()
	storeAcrossRanges(t, prefix, []byte("v"))
	for query, want := range map[string]string{
		"prefix=@":                      "0123456789",
		"prefix=@&start=&end=&limit=0":  "0123456789",
		"prefix=@&reverse=true":         "9876543210",
		"prefix=@&reverse=false":        "0123456789",
		"start=@3&end=@7":               "3456",
		"prefix=@&start=@4&limit=3":     "456",
		"prefix=@&end=@7&reverse=true":  "6543210",
		"prefix=@&reverse=true&limit=6": "987654",
		"prefix=@2&start=@5":            "",
		"prefix=@2&start=@5&at=7":       "",
		"prefix=@none":                  "",
	} {
		r := nodeSite(0).call(t, "GET /v1/scan/default?"+strings.ReplaceAll(query, "@", prefix), "")
		if got := strings.ReplaceAll(strings.Join(r.keys(), ""), prefix, ""); got != want {
			t.Errorf("%s gave %q, want %q", query, got, want)
		}
		if revision := r.header.Get("Rangekv-Revision"); revision == "" || revision == "0" {
			t.Errorf("%s has the revision %q", query, revision)
		}
	}
}

func TestHTTPReadsThePast(t *testing.T) {
	node, key := nodeSite(1), freshPrefix()
	path, scan := "/v1/kv/default/"+key, "GET /v1/scan/default?prefix="+key
	written := node.call(t, "PUT "+path, "old").revision()
	before := node.call(t, scan, "").wantBody(fmt.Sprintf(`{"key":%q,"value":"old","revision":%q}`+"\n", key, written))
	snapshot := before.header.Get("Rangekv-Revision")
	rewritten := node.call(t, "PUT "+path, "new").revision()
	deleted := node.call(t, "DELETE "+path, "").wantStatus(200).header.Get("Rangekv-Revision")

	node.call(t, "GET "+path+"?at="+written, "").wantBody("old")
	node.call(t, "GET "+path+"?at="+deleted, "").wantStatus(404)
	node.call(t, scan+"&at="+snapshot, "").wantBody(before.body).wantHeader("Rangekv-Revision", snapshot)
	node.call(t, scan+"&keys_only=true&at="+rewritten, "").wantBody(fmt.Sprintf(`{"key":%q,"revision":%q}`+"\n", key, rewritten))
	node.call(t, "GET "+path+"?at=9000000000000000000", "").wantError(400, "invalid", "future")
	node.call(t, scan+"&at=9000000000000000000", "").wantError(400, "invalid", "future")
}

func TestHTTPKeyspacesAreSeparate(t *testing.T) {
	node, key := nodeSite(2), freshPrefix()
	spec := kv.KeyspaceSpec{Name: "orders", Scheme: kv.RangeScheme}
	_, err := newSession(t, session.Options{}).Do(t.Context(), kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(spec)})
	check(t, err)
	node.call(t, "PUT /v1/kv/orders/"+key, "v").wantStatus(200)
	node.call(t, "GET /v1/kv/default/"+key, "").wantStatus(404)
	if got := node.call(t, "GET /v1/scan/orders?prefix="+key, "").keys(); !slices.Equal(got, []string{key}) {
		t.Errorf("the scan gave %q, want %q", got, key)
	}
}

func TestHTTPBadInputNamesItsCauseAndChangesNothing(t *testing.T) {
	node, key := nodeSite(0), freshPrefix()
	long := strings.Repeat("k", kv.MaxKeyBytes+2)
	for _, c := range []struct {
		line, body    string
		headers       []string
		status        int
		code, mention string
	}{
		{"PUT /v1/kv/default/", "v", nil, 400, "invalid", "key is empty"},
		{"PUT /v1/kv//@", "v", nil, 400, "invalid", "no keyspace"},
		{"PUT /v1/kv/nowhere/@", "v", nil, 404, "no_such_keyspace", "nowhere"},
		{"PUT /v1/kv/default%2F@x/y", "v", nil, 404, "no_such_keyspace", "default/"},
		{"PUT /v1/kv/default/" + long, "v", nil, 413, "too_large", "8194 bytes: the limit is 8192"},
		{"PUT /v1/kv/default/@?ttl=0s", "v", nil, 400, "invalid", "TTL"},
		{"PUT /v1/kv/default/@", "v", []string{"Idempotency-Key: "}, 400, "invalid", "Idempotency-Key"},
		{"PUT /v1/kv/default/@", "v", []string{"Content-Range: bytes 0-0/9"}, 400, "invalid", "Content-Range"},
		{"PUT /v1/kv/default/@", "v", []string{"If-Match: soon"}, 400, "invalid", "soon"},
		{"PUT /v1/kv/default/@", "v", []string{"If-Match: "}, 400, "invalid", "If-Match"},
		{"PUT /v1/kv/default/@", "v", []string{`If-Match: "0"`}, 400, "invalid", "If-Match"},
		{"PUT /v1/kv/default/@", "v", []string{`If-Match: "1"`, `If-Match: "2"`}, 400, "invalid", "one revision"},
		{"PUT /v1/kv/default/@", "v", []string{`If-None-Match: "1"`}, 400, "invalid", "only *"},
		{"PUT /v1/kv/default/@", "v", []string{"If-Match: *", "If-None-Match: *"}, 400, "invalid", "not both"},
		{"POST /v1/kv/default/@", "v", nil, 405, "wrong_method", "DELETE, GET, HEAD, PUT"},
		{"GET /v1/kv/default/@?at=0", "", nil, 400, "invalid", `"at"`},
		{"GET /v1/incr/default/@", "", nil, 405, "wrong_method", "POST"},
		{"POST /v1/incr/default/@?by=1.5", "", nil, 400, "invalid", "1.5"},
		{"POST /v1/incr/default/@?by=1&by=2", "", nil, 400, "invalid", "2 times"},
		{"POST /v1/incr/default/@", "by=5", nil, 400, "invalid", "no body"},
		{"POST /v1/incr/default/@", "", []string{"If-None-Match: *"}, 400, "invalid", "If-None-Match"},
		{"GET /v1/scan/default?depth=1", "", nil, 400, "invalid", "depth"},
		{"GET /v1/scan/default?prefix=%zz", "", nil, 400, "invalid", "%zz"},
		{"GET /v1/scan/default?limit=-1", "", nil, 400, "invalid", "negative"},
		{"GET /v1/scan/default?reverse=maybe", "", nil, 400, "invalid", "true or false"},
		{"GET /v1/scan/default?start=b&end=a", "", nil, 400, "invalid", "after its end"},
		{"GET /v1/scan/default?prefix=" + long, "", nil, 413, "too_large", "8194"},
		{"GET /v1/scan/default/user", "", nil, 400, "invalid", "?prefix=user"},
		{"GET /v1/scan/nowhere", "", nil, 404, "no_such_keyspace", "nowhere"},
		{"GET /v1/other/default", "", nil, 404, "no_such_path", "/v1/other"},
		{"PUT //v1/kv/default/@a//b", "v", nil, 404, "no_such_path", "//v1/"},
		{"GET /other", "", nil, 404, "no_such_path", "/other"},
		{"POST /healthz", "", nil, 405, "wrong_method", "GET"},
	} {
		node.call(t, strings.ReplaceAll(c.line, "@", key), c.body, c.headers...).wantError(c.status, c.code, c.mention)
	}
	node.call(t, "GET /v1/scan/default?prefix="+key, "").wantBody("")
}

func TestHTTPRefusesBrokenAndOversizeUploads(t *testing.T) {
	node, path := nodeSite(0), "/v1/kv/default/"+freshPrefix()
	value := strings.Repeat("v", kv.MaxValueBytes+1)
	head := fmt.Sprintf("PUT %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", path, len(value))
	const sizes = "8388609 bytes: the limit is 8388608"

	node.raw(t, head).wantError(413, "too_large", sizes)
	node.raw(t, head+value).wantError(413, "too_large", sizes)
	ofUnknownLength := io.MultiReader(strings.NewReader(value))
	node.stream(t, "PUT "+path, ofUnknownLength).wantError(413, "too_large", sizes)
	node.raw(t, "PUT "+path+" HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf").wantError(400, "invalid", "whole")
	node.call(t, "GET "+path, "").wantStatus(404)
}

func TestHTTPTellsUnknownOutcomeFromNoEffect(t *testing.T) {
	const marker = "this write is lost"
	s := serveHTTP(t, gateway.NewHTTP(configOver(sessionLosing(t, marker))).Handler)
	put := "PUT /v1/kv/default/" + freshPrefix()
	s.call(t, put, marker).wantError(504, "unknown_outcome", "outcome unknown")
	s.call(t, put, "never sent").wantError(503, "unavailable", "no effect")
	s.call(t, "GET /v1/scan/default", "").wantError(503, "unavailable", "no effect")
}

// flushHook calls a function whenever the response is flushed.
type flushHook struct {
	http.ResponseWriter
	onFlush func()
}

func (w flushHook) FlushError() error {
	w.onFlush()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func TestHTTPScanThatFailsMidwayBreaksTheConnection(t *testing.T) {
	prefix := freshPrefix()
	storeAcrossRanges(t, prefix, []byte("v"))
	handler := gateway.NewHTTP(configOver(newSession(t, session.Options{}))).Handler
	s := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// This fails the next page even if it has been fetched ahead.
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		handler.ServeHTTP(flushHook{w, cancel}, r.WithContext(ctx))
	}))

	r := s.call(t, "GET /v1/scan/default?prefix="+prefix, "")
	lines := slices.Collect(strings.Lines(r.body))
	if len(lines) != 6 || !strings.HasPrefix(lines[5], `{"error":{"code":"unavailable"`) {
		t.Errorf("got %q, want the first range's five records and an error", lines)
	}
	if !errors.Is(r.broken, io.ErrUnexpectedEOF) {
		t.Errorf("reading the body gave %v, want an unexpected EOF", r.broken)
	}
}

func TestHTTPDescribesTheNode(t *testing.T) {
	for path, mention := range map[string]string{
		"/": "<!doctype html>", "/help": "/v1/scan/", "/healthz": "ok", "/metrics": "# TYPE", "/debug/pprof/goroutine?debug=1": "goroutine profile",
	} {
		if r := nodeSite(0).call(t, "GET "+path, "").wantStatus(200); !strings.Contains(r.body, mention) {
			t.Errorf("%s gave %.200q, want a mention of %q", path, r.body, mention)
		}
	}
}

func TestHTTPReadinessIsApartFromHealth(t *testing.T) {
	config := configOver(newSession(t, session.Options{}))
	serveHTTP(t, gateway.NewHTTP(config).Handler).call(t, "GET /readyz", "").wantBody("ok\n")

	config.Ready = func() error { return errors.New("still catching up") }
	s := serveHTTP(t, gateway.NewHTTP(config).Handler)
	s.call(t, "GET /readyz", "").wantError(503, "unavailable", "still catching up")
	s.call(t, "GET /healthz", "").wantBody("ok\n")
}
