package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/control"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

const (
	joinEvery = 100 * time.Millisecond
	// askTimeout bounds one question to another node.
	askTimeout = time.Second
	// A founder has foundWithin to commit, and the nodes it asks wait for it longer than that.
	foundWithin = 3 * time.Second
	reserveFor  = 5 * time.Second
	// maxContacts bounds the addresses that a waiting node remembers.
	maxContacts = 256
)

var errUninitialised = kv.Errorf(kv.Unavailable,
	"the node belongs to no cluster yet: run 'rangekv init', or start it with --join")

// joiner gets a node into a cluster: by founding one, or by asking its
// contacts until one of them has one.
//
// Two founders must not make two clusters of the same nodes, so each reserves
// every node it can find, itself first, and gives up if any is taken.
type joiner struct {
	node *Node
	// founding admits one founding at a time.
	founding sync.Mutex

	mu sync.Mutex
	// contacts are the --join addresses, and then the nodes that have called.
	contacts      []string
	reservedBy    string
	reservedUntil time.Time
}

func (j *joiner) serve(ctx context.Context, request *kv.Request) kv.Reply {
	var reply kv.Reply
	var err error
	switch request.Op {
	case kv.OpInit:
		reply, err = withBody(ctx, request, j.found)
	case kv.OpProbe:
		reply, err = withBody(ctx, request, j.probed)
	default:
		reply, err = withBody(ctx, request, j.admit)
	}
	if err != nil {
		return kv.Failure(err)
	}
	return reply
}

func withBody[T any](ctx context.Context, request *kv.Request, serve func(context.Context, T) (kv.Reply, error)) (kv.Reply, error) {
	body, err := kv.ParseJSON[T](request.Value)
	if err != nil {
		return kv.Reply{}, err
	}
	return serve(ctx, body)
}

func ask[T any](ctx context.Context, dial rpc.Dialer, addr string, op kv.Op, body any) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	reply, err := rpc.Ask(ctx, dial, addr, kv.Request{Op: op, Value: kv.JSON(body)})
	if err != nil {
		var zero T
		return zero, err
	}
	return kv.ParseJSON[T](reply.Value)
}

func (j *joiner) addContact(addr string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if addr != j.node.self.Addr && !slices.Contains(j.contacts, addr) && len(j.contacts) < maxContacts {
		j.contacts = append(j.contacts, addr)
	}
}

func (j *joiner) listContacts() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.contacts)
}

// run asks the contacts to admit the node, until it has a cluster, its
// release proves too old or too new for that, or ctx ends.
func (j *joiner) run(ctx context.Context) {
	// A node that gets in at once has no need to say that it waits.
	log := j.node.config.Logger
	defer time.AfterFunc(askTimeout, func() {
		log.Info("waiting to join a cluster, or for 'rangekv init'", "addr", j.node.Addr(), "http", j.node.HTTPAddr())
	}).Stop()
	// Nodes that start together miss each other at first, which is worth no warning.
	warnFrom, warned := time.Now().Add(foundWithin), map[string]bool{}
	for ctx.Err() == nil && j.node.catalog() == nil {
		for _, addr := range j.listContacts() {
			catalog, err := ask[kv.Catalog](ctx, j.node.security.dial, addr, kv.OpJoin, j.node.self)
			if err == nil {
				err = j.node.enter(&catalog)
			}
			if err == nil || ctx.Err() != nil {
				return
			}
			if refused, ok := errors.AsType[*rpc.RefusedError](err); ok && refused.Foreign() || kv.CodeOf(err) == kv.Refused {
				j.node.report(fmt.Errorf("cannot join through %s: %w", addr, err))
				return
			}
			if !warned[addr] && err.Error() != errUninitialised.Error() && time.Now().After(warnFrom) {
				warned[addr] = true
				log.Warn("cannot join through a node, and will keep trying", "through", addr, "error", err)
			}
		}
		select {
		case <-time.After(joinEvery):
		case <-ctx.Done():
		}
	}
}

// admit answers a node that wants to join.
func (j *joiner) admit(ctx context.Context, newcomer kv.Node) (kv.Reply, error) {
	catalog := j.node.catalog()
	if catalog == nil {
		j.addContact(newcomer.Addr)
		return kv.Reply{}, errUninitialised
	}
	if _, listed := catalog.NodeWithToken(newcomer.Token); listed {
		// A founding member must get in before there can be a quorum to ask.
		return kv.Reply{Value: kv.JSON(catalog)}, nil
	}
	return j.node.session.Do(ctx, kv.Request{Op: kv.OpRegister, Value: kv.JSON(newcomer)})
}

func (j *joiner) probed(_ context.Context, probe kv.Probe) (kv.Reply, error) {
	answer := kv.ProbeAnswer{Node: j.node.self}
	if catalog := j.node.catalog(); catalog != nil {
		answer.Cluster, answer.Replaces = catalog.Cluster, catalog.Settings.Replaces
		j.node.peers.met(probe.From.Token, probe.From.Addr)
		return kv.Reply{Value: kv.JSON(answer)}, nil
	}
	if !j.reserve(probe.From.Token, probe.Reserve) {
		return kv.Reply{}, kv.Errorf(kv.Unavailable, "another node is founding a cluster with the one at %s", j.node.self.Addr)
	}
	if answer.Contacts = j.listContacts(); probe.Reserve {
		j.addContact(probe.From.Addr)
	}
	return kv.Reply{Value: kv.JSON(answer)}, nil
}

// reserve takes or releases the node for a founder, unless another has it.
func (j *joiner) reserve(founder string, take bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.reservedBy != founder && time.Now().Before(j.reservedUntil) {
		return !take
	}
	if j.reservedBy, j.reservedUntil = founder, (time.Time{}); take {
		j.reservedUntil = time.Now().Add(reserveFor)
	}
	return true
}

// found makes a cluster of this node and all that it can find, unless any has one.
func (j *joiner) found(ctx context.Context, spec kv.InitSpec) (kv.Reply, error) {
	if err := control.CheckInit(spec); err != nil {
		return kv.Reply{}, err
	}
	j.founding.Lock()
	defer j.founding.Unlock()
	if j.node.catalog() != nil {
		return kv.Reply{}, nil
	}
	deadline := time.Now().Add(foundWithin)
	members, exists, err := j.canvass(ctx)
	if err == nil && !exists {
		var catalog *kv.Catalog
		slices.SortFunc(members, func(a, b kv.Node) int { return strings.Compare(a.Addr, b.Addr) })
		if catalog, err = control.Found(strings.ToLower(rand.Text()[:12]), members, spec); err == nil && time.Now().After(deadline) {
			err = kv.Errorf(kv.Unavailable, "the other nodes were too slow to answer")
		}
		if err == nil {
			return kv.Reply{Number: 1}, j.node.enter(catalog)
		}
	}
	for _, member := range members {
		// If this is lost, the reservation runs out.
		_, _ = ask[kv.ProbeAnswer](ctx, j.node.security.dial, member.Addr, kv.OpProbe, kv.Probe{From: j.node.self})
	}
	j.reserve(j.node.self.Token, false)
	return kv.Reply{}, err
}

// canvass reserves every node that it can reach from this one, and stops early
// if one has a cluster. Each --join address must answer, since any might.
func (j *joiner) canvass(ctx context.Context) (members []kv.Node, exists bool, err error) {
	self := j.node.self
	if !j.reserve(self.Token, true) {
		return nil, false, kv.Errorf(kv.Unavailable, "another node is founding a cluster with this one")
	}
	members = []kv.Node{self}
	addrs := j.listContacts()
	for i := 0; i < len(addrs); i++ {
		answer, failure := ask[kv.ProbeAnswer](ctx, j.node.security.dial, addrs[i], kv.OpProbe, kv.Probe{From: self, Reserve: true})
		switch {
		case failure != nil && (slices.Contains(j.node.config.Join, addrs[i]) || isAnswer(failure)):
			err = kv.Errorf(kv.Unavailable, "cannot tell whether the node at %s has a cluster: %v", addrs[i], failure)
		case failure != nil:
		case answer.Cluster != "":
			j.addContact(addrs[i])
			return members, true, nil
		case !slices.ContainsFunc(members, func(n kv.Node) bool { return n.Token == answer.Node.Token }):
			members = append(members, answer.Node)
			for _, addr := range answer.Contacts {
				if addr != self.Addr && !slices.Contains(addrs, addr) {
					addrs = append(addrs, addr)
				}
			}
		}
	}
	return members, false, err
}

// isAnswer reports whether an error is a node's refusal, and not a failure to reach it.
func isAnswer(err error) bool {
	_, ok := errors.AsType[*kv.Error](err)
	return ok
}

// checkCluster refuses a directory whose cluster is not the one that --join
// leads to. One stranger among those addresses is not enough, since an address
// may have been reused. It also tells the peers where this node now is.
func (j *joiner) checkCluster(ctx context.Context, catalog *kv.Catalog) error {
	addrs := j.listContacts()
	answers := make([]kv.ProbeAnswer, len(addrs))
	var asked sync.WaitGroup
	for i, addr := range addrs {
		asked.Go(func() {
			answers[i], _ = ask[kv.ProbeAnswer](ctx, j.node.security.dial, addr, kv.OpProbe, kv.Probe{From: j.node.self})
		})
	}
	asked.Wait()
	var foreign []string
	others := 0
	for _, answer := range answers {
		if answer.Replaces == catalog.Cluster {
			return j.node.retire()
		}
		if answer.Node.Token != j.node.self.Token {
			others++
		}
		if answer.Cluster == catalog.Cluster {
			j.node.peers.met(answer.Node.Token, answer.Node.Addr)
		} else if answer.Cluster != "" {
			foreign = append(foreign, answer.Cluster)
		}
	}
	if len(foreign) > others/2 {
		return kv.Errorf(kv.Invalid, "%s belongs to cluster %s, but --join leads to cluster %.40q: "+
			"fix --join, or use an empty --dir", j.node.config.Dir, catalog.Cluster, foreign[0])
	}
	return nil
}
