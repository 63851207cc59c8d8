package integration

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// mostRanges is where a reshaper stops splitting.
	mostRanges = 16
	// orderTimeout abandons a change that a fault holds up. The cluster must finish or undo it.
	orderTimeout = 5 * time.Second
)

var changeKinds = []string{"split", "placed split", "move", "merge"}

// reshaper orders one change of ranges after another.
type reshaper struct {
	f      *fixture
	random *rand.Rand
	nodes  []kv.NodeID
	// busyKey returns a key that callers are using.
	busyKey func(*rand.Rand) string

	mu sync.Mutex
	// done counts by kind, and failed by the error's code.
	done, failed map[string]int
}

// step fails only with an error that neither a fault nor another change explains.
func (r *reshaper) step() error {
	ctx, cancel := context.WithTimeout(r.f.ctx, orderTimeout)
	defer cancel()
	kind, err := r.order(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch code := kv.CodeOf(err); code {
	case kv.OK:
		if kind != "" {
			r.done[kind]++
		}
	case kv.Invalid, kv.Refused, kv.Overloaded, kv.Unavailable, kv.UnknownOutcome:
		r.failed[code.String()]++
	default:
		return fmt.Errorf("a %s: %w", kind, err)
	}
	return nil
}

// order returns the kind of change that it asked for, if any.
func (r *reshaper) order(ctx context.Context) (kind string, err error) {
	a, key := r.f.admin, r.busyKey(r.random)
	directory, err := a.Directory(ctx)
	if err != nil {
		return "", err
	}
	stored := kv.DefaultKeyspace.Key(key)
	route := directory[slices.IndexFunc(directory, func(route kv.Route) bool { return stored < route.Span.End })]
	kind = pick(r.random, changeKinds)
	switch {
	case len(directory) > mostRanges:
		// Any boundary will do, or those among keys no longer used would pile up.
		kind, route = "merge", pick(r.random, directory[1:])
	case route.Span.Start == stored && kind != "move":
		kind = "merge"
	case kind == "move" && r.random.IntN(8) == 0:
		route = directory[0]
	}
	outsiders := slices.DeleteFunc(slices.Clone(r.nodes), route.VotesOn)
	switch boundary := kv.UserKey(route.Span.Start); {
	case kind == "split":
		return kind, a.Split(ctx, kv.Default, key)
	case kind == "merge" && boundary != "":
		return kind, a.Merge(ctx, kv.Default, boundary, nil)
	case kind == "merge" || len(outsiders) == 0:
		return "", nil
	case kind == "move":
		return kind, a.Move(ctx, route.ID, kv.Move{From: pick(r.random, route.Voters()), To: pick(r.random, outsiders)}, nil)
	default:
		return kind, a.SplitTo(ctx, kv.Default, key, pick(r.random, outsiders), nil)
	}
}

func (r *reshaper) counts() (done, failed map[string]int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.done), maps.Clone(r.failed)
}
