package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// apiRequest is a request under /v1/ that has nothing its endpoint would ignore.
type apiRequest struct {
	*http.Request
	keyspace, key, once  string
	query                query
	ifMatch, ifNoneMatch tag
}

// parseRequest takes the escaped path that follows the resource. With no keyspace, that is all the key.
func parseRequest(r *http.Request, path string, e endpoint) (*apiRequest, error) {
	request := &apiRequest{Request: r}
	var err error
	if e.global {
		request.key = path
	} else if request.keyspace, request.key, err = parsePath(path); err != nil {
		return nil, err
	}
	if request.query, err = parseQuery(r.URL.RawQuery, e.parameters); err != nil {
		return nil, err
	}
	if request.ifMatch, err = parseTag(r.Header, "If-Match"); err != nil {
		return nil, err
	}
	if request.ifNoneMatch, err = parseTag(r.Header, "If-None-Match"); err != nil {
		return nil, err
	}
	if !e.conditions && (request.ifMatch.given() || request.ifNoneMatch.given()) {
		return nil, kv.Errorf(kv.Invalid, "If-Match and If-None-Match apply only under /v1/kv/")
	}
	if len(r.Header.Values("Content-Range")) > 0 {
		return nil, kv.Errorf(kv.Invalid, "this version of rangekv does not support the header Content-Range")
	}
	if keys := r.Header.Values("Idempotency-Key"); keys != nil && r.Method != http.MethodGet && r.Method != http.MethodHead {
		if request.once = keys[0]; len(keys) > 1 || request.once == "" {
			return nil, kv.Errorf(kv.Invalid, "give one Idempotency-Key that is not empty, or none")
		}
	}
	if !e.body && hasBody(r) {
		return nil, kv.Errorf(kv.Invalid, "this request takes no body: parameters go in the URL")
	}
	return request, nil
}

// hasBody may consume a byte, since a chunked body can turn out to be empty.
func hasBody(r *http.Request) bool {
	if r.ContentLength >= 0 {
		return r.ContentLength > 0
	}
	n, _ := io.CopyN(io.Discard, r.Body, 1)
	return n > 0
}

func parsePath(path string) (keyspace, key string, err error) {
	keyspace, key, _ = strings.Cut(path, "/")
	if keyspace == "" {
		return "", "", kv.Errorf(kv.Invalid, "the path names no keyspace: %q always exists", kv.DefaultKeyspaceName)
	}
	if keyspace, err = url.PathUnescape(keyspace); err == nil {
		key, err = url.PathUnescape(key)
	}
	if err != nil {
		return "", "", kv.Errorf(kv.Invalid, "the path is malformed: %v", err)
	}
	return keyspace, key, nil
}

// selection returns the keys that a scan or a watch asks for.
func (r *apiRequest) selection() (selection, error) {
	if r.key != "" {
		return selection{}, kv.Errorf(kv.Invalid, "this path ends at the keyspace: use ?prefix=%.200s", url.QueryEscape(r.key))
	}
	q := &r.query
	return selection{r.keyspace, kv.Selection{Prefix: q.Get("prefix"), Start: q.Get("start"), End: q.Get("end")}}, q.err
}

// conditionalWrite returns a write with the condition that the headers give.
func (r *apiRequest) conditionalWrite(op kv.Op) (kv.Request, error) {
	request := kv.Request{Op: op}
	switch {
	case r.ifMatch.given() && r.ifNoneMatch.given():
		return request, kv.Errorf(kv.Invalid, "a write takes one of If-Match and If-None-Match, not both")
	case r.ifNoneMatch.revision != 0:
		return request, kv.Errorf(kv.Invalid, "on a write, If-None-Match takes only *, which requires the key to be absent")
	case r.ifMatch.wildcard:
		request.Flags = kv.IfPresent
	case r.ifMatch.given(), r.ifNoneMatch.wildcard:
		request.Flags, request.Revision = kv.IfRevision, r.ifMatch.revision
	}
	return request, nil
}

// readValue returns the body, and reads none of one that is declared too large.
func (r *apiRequest) readValue() ([]byte, error) {
	if err := kv.CheckValueSize(r.ContentLength); err != nil {
		return nil, err
	}
	value, err := io.ReadAll(io.LimitReader(r.Body, kv.MaxValueBytes+1))
	if err != nil {
		return nil, kv.Errorf(kv.Invalid, "the body did not arrive whole: %v", err)
	}
	if err := kv.CheckValueSize(int64(len(value))); err != nil {
		return nil, fmt.Errorf("so far, %w", err)
	}
	return value, nil
}
