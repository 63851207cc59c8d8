package client

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

// Terms selects values of an indexed field. A value is whatever encoding/json
// writes as a string, a number, true, false or null. A number never equals a string.
type Terms struct {
	bounds kv.Sieve
	err    error
}

func termOf(value any) (kv.Term, error) {
	text, err := json.Marshal(value)
	if term := kv.ParseTerm(string(text)); err == nil && term != "" {
		return term, nil
	}
	return "", kv.Errorf(kv.Invalid, "an index has no %T: give a string, a finite number, a bool or nil", value)
}

// Equal selects one value.
func Equal(value any) Terms {
	term, err := termOf(value)
	return Terms{bounds: term.Equal(), err: err}
}

// Between selects the values from start up to but excluding end. A nil bound is
// open, as far as the numbers or the strings go. With both nil it selects every value.
func Between(start, end any) (terms Terms) {
	var bounds [2]kv.Term
	for i, value := range []any{start, end} {
		if value != nil && terms.err == nil {
			bounds[i], terms.err = termOf(value)
		}
	}
	terms.bounds = kv.Between(bounds[0], bounds[1])
	return terms
}

// Query yields the items whose indexed field is among the terms, in the order of
// that and then of their keys, from one snapshot. It heeds all options but Fold and AfterKey.
func (c *Client) Query(ctx context.Context, index string, terms Terms, options ...ReadOption) iter.Seq2[Item, error] {
	if terms.err != nil {
		return func(yield func(Item, error) bool) { yield(Item{}, terms.err) }
	}
	read := readOptions(options)
	return read.items(ctx, c.session.In(ctx).Query(access.Query{Keyspace: c.keyspace, Index: index, Terms: []kv.Sieve{terms.bounds}, Scan: read.Scan}))
}
