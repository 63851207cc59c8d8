package gateway

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

const (
	revisionHeader = "Rangekv-Revision"
	fanoutHeader   = "Rangekv-Fanout"
	// lingerTimeout is how long the rest of a refused upload is read and dropped.
	lingerTimeout = 2 * time.Second
)

// httpAPI serves the paths under /v1/.
type httpAPI struct {
	cluster cluster
}

// endpoint is one method on one resource, and what it accepts. Anything else is refused.
type endpoint struct {
	// serve returns an error only if it has written nothing.
	serve      func(httpAPI, http.ResponseWriter, *apiRequest) error
	parameters []string
	conditions bool
	body       bool
	need       need
	// global is set if the path has no keyspace.
	global bool
}

var getEndpoint = endpoint{need: needToken, serve: httpAPI.get, parameters: []string{"at"}, conditions: true}

// endpoints is indexed by resource and then by method.
var endpoints = map[string]map[string]endpoint{
	"kv": {
		http.MethodGet:    getEndpoint,
		http.MethodHead:   getEndpoint,
		http.MethodPut:    {need: needToken, serve: httpAPI.put, parameters: []string{"ttl"}, conditions: true, body: true},
		http.MethodDelete: {need: needToken, serve: httpAPI.delete, conditions: true},
	},
	"incr": {
		http.MethodPost: {need: needToken, serve: httpAPI.incr, parameters: []string{"by", "quiet"}},
	},
	"scan": {
		http.MethodGet: {need: needToken, serve: httpAPI.scan, parameters: []string{"prefix", "start", "end", "limit", "reverse", "keys_only", "at", "delimiter", "after"}},
	},
	"query": {
		http.MethodGet: {need: needToken, serve: httpAPI.query, parameters: []string{"value", "start", "end", "limit", "reverse", "keys_only", "at"}},
	},
	"watch": {
		http.MethodGet: {need: needToken, serve: httpAPI.watch, parameters: []string{"key", "prefix", "start", "end", "after", "progress"}},
	},
	"txn": {
		http.MethodPost: {need: needToken, serve: httpAPI.txn, parameters: []string{"at"}, body: true},
	},
	"snapshot": {
		http.MethodPost:   {need: needToken, serve: httpAPI.createSnapshot, parameters: []string{"ttl"}, global: true},
		http.MethodPut:    {need: needToken, serve: httpAPI.renewSnapshot, parameters: []string{"ttl"}, global: true},
		http.MethodDelete: {need: needToken, serve: httpAPI.releaseSnapshot, global: true},
	},
}

// serve answers a request whose path, still escaped, follows /v1/.
func (a httpAPI) serve(w http.ResponseWriter, r *http.Request, path string) {
	// Should a browser display stored bytes after all, they can do nothing.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	resource, path, _ := strings.Cut(path, "/")
	methods, ok := endpoints[resource]
	if !ok {
		noSuchPath(w, r)
		return
	}
	e, ok := methods[r.Method]
	if !ok {
		wrongMethod(w, r, slices.Sorted(maps.Keys(methods))...)
		return
	}
	request, err := parseRequest(r, path, e)
	if err == nil {
		err = e.serve(a, w, request)
	}
	switch {
	case kv.CodeOf(err) == kv.TooLarge && r.ContentLength != 0:
		refuseUpload(w, r, err)
	case err != nil:
		httpErrorOf(err).send(w)
	}
}

// refuseUpload answers at once, and then takes the rest of the body. Many
// clients read nothing until they have sent it all, and would see only a reset.
func refuseUpload(w http.ResponseWriter, r *http.Request, err error) {
	w.Header().Set("Connection", "close")
	httpErrorOf(err).send(w)
	control := http.NewResponseController(w)
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, r.Body) // however it ends, the connection closes next
	}
}

func (a httpAPI) get(w http.ResponseWriter, r *apiRequest) error {
	request := kv.Request{Op: kv.OpGet, Revision: r.query.revision("at")}
	if r.query.err != nil {
		return r.query.err
	}
	reply, err := a.do(w, r, request)
	switch {
	case err != nil:
		return err
	case r.ifMatch.given() && !r.ifMatch.matches(reply.Revision):
		reply.Code = kv.ConditionFailed
		return reply.Err()
	case r.ifNoneMatch.matches(reply.Revision):
		w.WriteHeader(http.StatusNotModified)
	default:
		send(w, http.StatusOK, "application/octet-stream", reply.Value)
	}
	return nil
}

func (a httpAPI) put(w http.ResponseWriter, r *apiRequest) error {
	request, err := r.conditionalWrite(kv.OpPut)
	if err != nil {
		return err
	}
	if r.query.Has("ttl") {
		ttl, err := kv.ParseTTL(r.query.Get("ttl"))
		if request.Delta = int64(ttl); err != nil {
			return err
		}
	}
	if request.Value, err = r.readValue(); err != nil {
		return err
	}
	_, err = a.do(w, r, request)
	return err
}

func (a httpAPI) delete(w http.ResponseWriter, r *apiRequest) error {
	request, err := r.conditionalWrite(kv.OpDelete)
	if err != nil {
		return err
	}
	_, err = a.do(w, r, request)
	return err
}

func (a httpAPI) incr(w http.ResponseWriter, r *apiRequest) error {
	request := increment(r.query.integer("by", 1), r.query.boolean("quiet"))
	if r.query.err != nil {
		return r.query.err
	}
	reply, err := a.do(w, r, request)
	if err != nil {
		return err
	}
	row := kv.Row{Key: r.key, Value: strconv.AppendInt(nil, reply.Number, 10), Revision: reply.Revision}
	send(w, http.StatusOK, "application/json", append(record.Append(nil, row, request.Flags&kv.KeysOnly != 0), '\n'))
	return nil
}

// do carries out a request on the path's key, and sets the header that gives
// the resulting revision.
func (a httpAPI) do(w http.ResponseWriter, r *apiRequest, request kv.Request) (kv.Reply, error) {
	reply, err := a.cluster.do(r.Context(), r.keyspace, r.key, r.once, request)
	switch {
	case err == nil && request.Op == kv.OpDelete:
		setRevision(w, reply.Revision) // a deleted key has no tag
	case err == nil, reply.Code == kv.ConditionFailed && reply.Revision != 0:
		w.Header().Set("ETag", formatTag(reply.Revision))
	}
	return reply, err
}

func setRevision(w http.ResponseWriter, revision kv.Revision) {
	w.Header().Set(revisionHeader, strconv.FormatUint(uint64(revision), 10))
}

func (a httpAPI) scan(w http.ResponseWriter, r *apiRequest) error {
	scan := r.query.scan()
	keys, err := r.selection()
	if err != nil {
		return err
	}
	return writePages(w, scan.KeysOnly, a.cluster.scan(r.Context(), keys, r.query.Get("after"), scan))
}

func (a httpAPI) query(w http.ResponseWriter, r *apiRequest) error {
	q, scan := &r.query, r.query.scan()
	var value *string
	if q.Has("value") {
		value = new(q.Get("value"))
	}
	terms, err := kv.ParseQuery(value, q.Get("start"), q.Get("end"))
	if err = cmp.Or(q.err, err); err != nil {
		return err
	}
	return writePages(w, scan.KeysOnly, a.cluster.in(r.Context()).Query(access.Query{Keyspace: r.keyspace, Index: r.key, Terms: terms, Scan: scan}))
}

func (a httpAPI) watch(w http.ResponseWriter, r *apiRequest) error {
	after, progress := r.query.revision("after"), r.query.boolean("progress")
	keys, err := r.selection()
	if r.query.Has("key") && err == nil {
		keys.Selection, err = keys.OrKey(r.query.Get("key"))
	}
	if err != nil {
		return err
	}
	stream := recordStream{w: w}
	for batch, err := range a.cluster.watch(r.Context(), keys, after) {
		if err != nil {
			return stream.fail(err)
		}
		stream.start(cmp.Or(after, batch.Through))
		for _, change := range batch.Changes {
			stream.line(record.AppendChange(stream.chunk, change))
		}
		if progress && len(batch.Changes) == 0 {
			stream.line(record.AppendProgress(stream.chunk, batch.Through))
		}
		stream.flush()
	}
	return nil
}

func (a httpAPI) txn(w http.ResponseWriter, r *apiRequest) error {
	if r.key != "" {
		return kv.Errorf(kv.Invalid, "the path of a transaction ends at the keyspace")
	}
	at := r.query.revision("at")
	if err := cmp.Or(r.query.err, record.CheckTxnText(r.ContentLength)); err != nil {
		return err
	}
	operations, err := record.ReadTxn(r.Body)
	if err != nil {
		return err
	}
	outcome, err := a.cluster.in(r.Context()).Apply(access.Batch{Keyspace: r.keyspace, Operations: operations, Once: r.once, At: at})
	if err != nil {
		return err
	}
	send(w, http.StatusOK, "application/json", append(record.AppendResults(nil, operations, outcome.Revision, outcome.Rows), '\n'))
	return nil
}
