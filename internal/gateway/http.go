package gateway

import (
	"fmt"
	"net/http"
	"net/http/pprof"
	"strings"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// maxHeaderBytes fits a scan's three bounds with every byte percent-encoded,
	// and leaves room to tell a caller by how much a key is too long.
	maxHeaderBytes = 32 * kv.MaxKeyBytes
	headerTimeout  = 10 * time.Second
	// requestTimeout bounds the upload of a value. Nothing bounds a response,
	// since a scan may take as long as its reader does.
	requestTimeout = 5 * time.Minute
	idleTimeout    = 2 * time.Minute

	plainText = "text/plain; charset=utf-8"
)

const help = `rangekv

GET    /v1/kv/{keyspace}/{key}    ?at=
PUT    /v1/kv/{keyspace}/{key}    the body is the value; ?ttl=; If-Match, If-None-Match: *
DELETE /v1/kv/{keyspace}/{key}    If-Match
POST   /v1/incr/{keyspace}/{key}  ?by= &quiet=true
GET    /v1/scan/{keyspace}        ?prefix= &start= &end= &limit= &reverse=true &keys_only=true &at= &delimiter= &after=
GET    /v1/query/{keyspace}/{index}  ?value= or ?start= &end=; &limit= &reverse=true &keys_only=true &at=
GET    /v1/watch/{keyspace}       ?key= or ?prefix= &start= &end=; &after= &progress=true
POST   /v1/txn/{keyspace}         {"if":[...],"then":[...]}; ?at= if it has only gets
POST   /v1/snapshot               ?ttl=; keeps the present revision readable
PUT    /v1/snapshot/{id}          ?ttl=; renews it
DELETE /v1/snapshot/{id}          releases it
GET    /healthz  /readyz  /metrics  /debug/pprof/
GET    /                          the console, for a browser

The keyspace "default" always exists. A write may carry an Idempotency-Key.
`

// NewHTTP returns a server of the HTTP API, the console, health, metrics and profiles.
func NewHTTP(config Config) *http.Server {
	api, pages := httpAPI{newCluster(config)}, newPages(config)
	// A ServeMux cleans paths, and would redirect the key a//b to a/b.
	dispatch := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch before, path, found := strings.Cut(r.URL.EscapedPath(), "/v1/"); {
		case !found:
			pages.ServeHTTP(w, r)
		case before == "":
			api.serve(w, r, path)
		default:
			noSuchPath(w, r)
		}
	})
	return &http.Server{
		Handler:           newBrowserGuard(config.Hosts, askForTokens(config.Gate, dispatch)),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
	}
}

// newPages returns the handler of what describes the node itself.
func newPages(config Config) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", noSuchPath)
	mux.Handle("/{$}", readOnly(config.Console))
	mux.Handle("/console/", readOnly(config.Console))
	mux.Handle("/help", readOnly(text(help)))
	mux.Handle("/healthz", readOnly(text("ok\n")))
	mux.Handle("/readyz", readOnly(readiness(config.Ready)))
	mux.Handle("/metrics", readOnly(config.Metrics))
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { send(w, http.StatusOK, plainText, []byte(body)) }
}

func readiness(ready func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := ready(); err != nil {
			httpErrorOf(kv.Errorf(kv.Unavailable, "%v", err)).send(w)
			return
		}
		text("ok\n")(w, r)
	}
}

func readOnly(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			wrongMethod(w, r, http.MethodGet, http.MethodHead)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func noSuchPath(w http.ResponseWriter, r *http.Request) {
	message := fmt.Sprintf("nothing is served at %.200q: GET /help lists the paths", r.URL.Path)
	httpError{http.StatusNotFound, "no_such_path", message}.send(w)
}

func wrongMethod(w http.ResponseWriter, r *http.Request, allowed ...string) {
	list := strings.Join(allowed, ", ")
	w.Header().Set("Allow", list)
	message := fmt.Sprintf("this path does not take the method %.20q: it takes %s", r.Method, list)
	httpError{http.StatusMethodNotAllowed, "wrong_method", message}.send(w)
}
