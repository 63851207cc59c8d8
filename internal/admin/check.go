package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// digestTimeout is how long a replica has to catch up and read all its data.
const digestTimeout = 5 * time.Minute

// Finding is the verdict on one invariant.
type Finding struct {
	Invariant string `json:"invariant"`
	// Faults is empty if the invariant holds.
	Faults []string `json:"faults"`
}

// Check tests the five invariants, and the indexes, on a live cluster. It reads all the data of
// every replica, and calls progress, from any goroutine, after each range.
func (a Admin) Check(ctx context.Context, progress func(ranges int)) ([]Finding, error) {
	survey, err := a.Survey(ctx)
	if err != nil {
		return nil, err
	}
	probes, digests := make([][]string, len(survey.Ranges)), make([][]string, len(survey.Ranges))
	entries := make([][]string, len(survey.Ranges))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, r := range survey.Ranges {
		group.Go(func() error {
			probes[i] = a.probe(ctx, r)
			digests[i], entries[i] = a.compareReplicas(ctx, r)
			progress(len(survey.Ranges))
			return ctx.Err()
		})
	}
	return []Finding{
		{"each key belongs to exactly one range", survey.rivalClaims()},
		{"ranges leave no gap and no overlap", survey.gapsAndOverlaps()},
		{"only an authorised owner evaluates a request", waitFor(&group, probes)},
		{"each range has its replicas, in distinct failure domains", survey.unmetPlacement()},
		{"replicas agree, and hold all that was written", waitFor(&group, digests)},
		{"indexes equal their rows", append(waitFor(&group, entries), a.checkIndexes(ctx, &survey.Catalog)...)},
	}, ctx.Err()
}

func waitFor(group *errgroup.Group, faults [][]string) []string {
	_ = group.Wait() // its only error is the context's
	return slices.Concat(faults...)
}

// rivalClaims finds two ranges that claim a key at the same epoch, and replicas
// that disagree about what an epoch means.
func (s Survey) rivalClaims() (faults []string) {
	byEpoch := map[kv.Epoch]*kv.RangeMap[kv.Descriptor]{}
	claim := func(desc kv.Descriptor) {
		claims := byEpoch[desc.Epoch]
		if claims == nil {
			claims = new(kv.RangeMap[kv.Descriptor])
			byEpoch[desc.Epoch] = claims
		}
		for _, other := range claims.Overlapping(desc.Span) {
			if other.ID != desc.ID || other.Span != desc.Span {
				faults = append(faults, fmt.Sprintf("%v and %v claim the same keys", other, desc))
			}
		}
		claims.Set(desc.Span, desc)
	}
	for _, r := range s.Ranges {
		claim(r.Descriptor)
		for _, node := range slices.Sorted(maps.Keys(r.Reports)) {
			claim(r.Reports[node].Descriptor)
		}
	}
	return faults
}

func (s Survey) gapsAndOverlaps() (faults []string) {
	for _, keyspace := range s.Catalog.Keyspaces {
		whole := keyspace.ID.Span("", "")
		next := whole.Start
		for _, r := range s.Ranges {
			if !r.Span.Overlaps(whole) {
				continue
			}
			if r.Span.Start != next {
				faults = append(faults, fmt.Sprintf("%v should start at %q", r.Descriptor, kv.UserKey(next)))
			}
			next = r.Span.End
		}
		if next != whole.End {
			faults = append(faults, fmt.Sprintf("keyspace %s has no range from %q on", keyspace.Name, kv.UserKey(next)))
		}
	}
	return faults
}

// probe looks for two leaders in one term, and asks each replica whether it
// would accept a request from before the range's epoch.
func (a Admin) probe(ctx context.Context, r Range) (faults []string) {
	leaders := map[uint64]kv.NodeID{}
	for _, node := range slices.Sorted(maps.Keys(r.Reports)) {
		status := r.Reports[node]
		if other := leaders[status.Term]; status.Leading && other != 0 {
			faults = append(faults, fmt.Sprintf("nodes %d and %d both lead range %d in term %d", other, node, r.ID, status.Term))
		} else if status.Leading {
			leaders[status.Term] = node
		}
		stale := kv.Request{Op: kv.OpLocate, Key: r.Span.Start + "\x00", Range: r.ID, Epoch: status.Epoch - 1}
		reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpTry, Node: node, Value: stale.Append(nil)})
		if err == nil && kv.Code(reply.Number) != kv.Redirect {
			faults = append(faults, fmt.Sprintf("node %d did not redirect a stale request for range %d", node, r.ID))
		}
	}
	return faults
}

func (s Survey) unmetPlacement() (faults []string) {
	settings := s.Catalog.Settings
	states := map[kv.NodeID]kv.NodeState{}
	for _, node := range s.Nodes {
		states[node.ID] = node.State
	}
	for _, r := range s.Ranges {
		fault := func(format string, args ...any) {
			faults = append(faults, fmt.Sprintf("range %d ", r.ID)+fmt.Sprintf(format, args...))
		}
		voters := r.Voters()
		if int64(len(voters)) < settings.Replicas {
			fault("has %d replicas of %d", len(voters), settings.Replicas)
		}
		for _, node := range voters {
			if state := states[node]; state != kv.Live && state != kv.Stopping {
				fault("has a replica on node %d, which is %s", node, state)
			}
		}
		if domain, ok := s.Catalog.FatalDomain(voters, settings.Survive); ok {
			fault("would lose its quorum with %s", domain)
		}
	}
	for _, unmet := range s.Unmet {
		faults = append(faults, fmt.Sprintf("range %d cannot be put right: %s", unmet.Range, unmet.Reason))
	}
	return faults
}

// compareReplicas has each replica digest its data at one log index. It returns apart the faults of local indexes.
func (a Admin) compareReplicas(ctx context.Context, r Range) (faults, entries []string) {
	reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpChecksum, Key: r.Span.Start})
	if err != nil {
		return []string{fmt.Sprintf("range %d could not be checked: %v", r.ID, err)}, nil
	}
	id := kv.DigestID{Range: reply.Routes[0].ID, Index: uint64(reply.Number)}
	sums := map[uint64][]kv.NodeID{}
	for _, node := range reply.Routes[0].Voters() {
		if _, answered := r.Reports[node]; !answered {
			continue // reported under placement, or new since the survey
		}
		digest, err := a.awaitDigest(ctx, node, id)
		switch {
		case kv.CodeOf(err) == kv.NotFound:
			// The replica has gone, or passed that index by a snapshot of one that is compared.
		case err != nil:
			faults = append(faults, fmt.Sprintf("range %d on node %d could not be checked: %v", id.Range, node, err))
		case digest.Counted != digest.Recorded:
			faults = append(faults, fmt.Sprintf("range %d on node %d holds %+v, but its writes add up to %+v",
				id.Range, node, digest.Counted, digest.Recorded))
		default:
			if sums[digest.Sum] = append(sums[digest.Sum], node); digest.WrongEntries > 0 {
				entries = append(entries, fmt.Sprintf("the local indexes of range %d on node %d are wrong on %d entries", id.Range, node, digest.WrongEntries))
			}
		}
	}
	if len(sums) > 1 {
		faults = append(faults, fmt.Sprintf("range %d differs between nodes at index %d: %v", id.Range, id.Index, sums))
	}
	return faults, entries
}

func (a Admin) awaitDigest(ctx context.Context, node kv.NodeID, id kv.DigestID) (*kv.Digest, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(digestTimeout, cancel).Stop()
	for {
		digest, err := session.Ask[*kv.Digest](ctx, a.Session, kv.Request{Op: kv.OpDigest, Node: node, Value: kv.JSON(id)})
		if err != nil || digest != nil {
			return digest, err
		}
		if err := session.Pause(ctx, pollEvery); err != nil {
			return nil, err
		}
	}
}
