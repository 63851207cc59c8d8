package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// query reads a URL's parameters, and keeps the first failure in err.
type query struct {
	url.Values
	err error
}

func parseQuery(raw string, accepted []string) (query, error) {
	if raw == "" {
		return query{}, nil
	}
	values, err := url.ParseQuery(raw)
	if err != nil {
		return query{}, kv.Errorf(kv.Invalid, "the query is malformed: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(accepted, name) {
			return query{}, kv.Errorf(kv.Invalid, "the parameter %.80q is not supported: this request takes %s",
				name, cmp.Or(strings.Join(accepted, ", "), "none"))
		}
		if n := len(values[name]); n > 1 {
			return query{}, kv.Errorf(kv.Invalid, "the parameter %q is given %d times: give it once", name, n)
		}
	}
	return query{Values: values}, nil
}

func (q *query) integer(name string, absent int64) int64 {
	if !q.Has(name) {
		return absent
	}
	n, err := strconv.ParseInt(q.Get(name), 10, 64)
	if err != nil {
		q.refuse(name, "a whole number that fits in 64 bits")
	}
	return n
}

func (q *query) boolean(name string) bool {
	b, err := strconv.ParseBool(q.Get(name))
	if err != nil && q.Has(name) {
		q.refuse(name, "true or false")
	}
	return b
}

func (q *query) revision(name string) kv.Revision {
	if !q.Has(name) {
		return 0
	}
	revision, err := kv.ParseMoment(q.Get(name), time.Now())
	if err != nil {
		q.err = cmp.Or(q.err, fmt.Errorf("the parameter %q is %.80q: %w", name, q.Get(name), err))
	}
	return revision
}

func (q *query) scan() route.Scan {
	return route.Scan{
		Limit: q.integer("limit", 0), Reverse: q.boolean("reverse"), KeysOnly: q.boolean("keys_only"), At: q.revision("at"), Delimiter: q.Get("delimiter"),
	}
}

func (q *query) refuse(name, wanted string) {
	q.err = cmp.Or(q.err, kv.Errorf(kv.Invalid, "the parameter %q is %.80q: it must be %s", name, q.Get(name), wanted))
}

// parseRevision refuses zero, which no write has and which requests use for "none".
func parseRevision(text string) (kv.Revision, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	return kv.Revision(n), err == nil && n != 0
}
