package gateway_test

import (
	"testing"

	"github.com/rangekv/rangekv/internal/gateway"
	"github.com/rangekv/rangekv/internal/session"
)

const browserAgent = "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

func TestOtherSitesAreRefusedOnEveryPath(t *testing.T) {
	node, prefix := nodeSite(0), freshPrefix()
	store(t, []byte("7"), prefix+"present")
	scan := "GET /v1/scan/default?prefix=" + prefix
	before := node.call(t, scan, "").body

	for _, headers := range [][]string{
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: no-cors"},
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate"},
		{"Sec-Fetch-Site: same-site"},
		{"Origin: http://other.example"},
		{"Origin: http://127.0.0.1:1"},
		{"Origin: null"},
		{browserAgent},
		{"Host: other.example:7500", "Origin: http://other.example:7500", "Sec-Fetch-Site: same-origin"},
		{"Host: localhost.other.example"},
		{"Host: 127.0.0.1.other.example"},
	} {
		for _, line := range []string{
			"GET /v1/kv/default/" + prefix + "present",
			"GET /v1/kv/default/" + prefix + "absent",
			"PUT /v1/kv/default/" + prefix + "absent",
			"DELETE /v1/kv/default/" + prefix + "present",
			"OPTIONS /v1/kv/default/" + prefix + "present",
			"POST /v1/incr/default/" + prefix + "present",
			scan, "GET /", "GET /healthz", "GET /metrics", "GET /debug/pprof/heap",
		} {
			node.call(t, line, "", headers...).wantError(403, "forbidden", "").wantHeader("Access-Control-Allow-Origin", "")
		}
	}
	node.call(t, scan, "").wantBody(before)
}

func TestTheNodesOwnCallersAreServed(t *testing.T) {
	config := configOver(newSession(t, session.Options{}))
	config.Hosts = []string{"db1.example", "DB2.example:7400"}
	s := serveHTTP(t, gateway.NewHTTP(config).Handler)
	for _, headers := range [][]string{
		{browserAgent, "Sec-Fetch-Site: none"},
		{browserAgent, "Sec-Fetch-Site: same-origin"},
		{browserAgent, "Origin: http://" + string(s)},
		{"Host: localhost:7500"},
		{"Host: node.localhost"},
		{"Host: [::1]:7500"},
		{"Host: 192.0.2.1"},
		{"Host: DB1.example.:7500"},
		{"Host: db2.example"},
	} {
		s.call(t, "GET /healthz", "", headers...).wantBody("ok\n")
	}
	s.raw(t, "GET /healthz HTTP/1.0\r\n\r\n").wantBody("ok\n")
}

func TestBrowsersDoNotInterpretValues(t *testing.T) {
	const page = "<!doctype html><script>alert(1)</script>"
	path := "/v1/kv/default/" + freshPrefix() + "page.html"
	nodeSite(0).call(t, "PUT "+path, page, "Content-Type: text/html").wantStatus(200)
	nodeSite(0).call(t, "GET "+path, "").wantBody(page).
		wantHeader("Content-Type", "application/octet-stream").
		wantHeader("X-Content-Type-Options", "nosniff").
		wantHeader("Content-Security-Policy", "default-src 'none'; sandbox").
		wantHeader("Cross-Origin-Resource-Policy", "same-origin")
}
