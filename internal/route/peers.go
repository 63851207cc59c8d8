package route

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// A peer that owes an answer is pinged after pingAfter of silence, and
	// passed over after silentAfter. Its socket may well be open.
	pingAfter   = 150 * time.Millisecond
	silentAfter = 600 * time.Millisecond
	// slowestLink is the time that a byte may take to upload without that
	// counting as silence: 1 MB a second.
	slowestLink = time.Microsecond
	// A peer that is down is tried again this often, while there are calls.
	reviveEvery = 100 * time.Millisecond
	// A connection that stays silent is made afresh, since after a partition TCP's
	// own retries are minutes apart. The wait doubles, in case it was only slow.
	resetAfter = 3 * time.Second
)

// peer is what the router knows of one address.
type peer struct {
	addr string
	// down, if not empty, is why the peer is being passed over.
	down string
	// denied is set if that is a matter of credentials.
	denied bool
	// owes is set from a send until the next answer. It outlives the call, so
	// that calls with short deadlines still find out a hung peer between them.
	owes      bool
	owesSince time.Duration
	pingedAt  time.Duration
	// resets counts those since it last answered.
	resets int
	// calls and bytes count the attempts that it has yet to answer.
	calls, bytes int
	window       window
	// admitting is set while writes leave the window's queue. Busy is why they are in it.
	admitting bool
	busy      string
}

func (p *peer) up() bool { return p != nil && p.down == "" }

// count notes that an attempt has been sent or, with -1, has ended.
func (p *peer) count(c *Call, sign int) {
	if p.calls, p.bytes = p.calls+sign, p.bytes+sign*len(c.Request.Value); c.Request.Op.IsWrite() {
		p.window.used += sign * c.Request.Size()
	}
}

func (p *peer) expectAnswer(now time.Duration) {
	if !p.owes {
		p.owes, p.owesSince = true, now
	}
}

func (p *peer) heard(now time.Duration) {
	p.down, p.denied, p.owes, p.owesSince, p.resets = "", false, p.calls > 0, now, 0
}

// peers are the seed addresses and the catalog's nodes.
type peers struct {
	list   []*peer
	byAddr map[string]*peer
	byNode map[kv.NodeID]*peer
}

func (ps *peers) add(addr string) *peer {
	p := ps.byAddr[addr]
	if p == nil {
		p = &peer{addr: addr, busy: addr + " is busy with earlier writes"}
		ps.byAddr[addr] = p
		ps.list = append(ps.list, p)
	}
	return p
}

// any returns a peer that is up, or nil. Successive turns go round them all.
func (ps *peers) any(turn int) *peer {
	return firstUp(len(ps.list), turn, func(i int) *peer { return ps.list[i] })
}

// replica returns a peer that is up and holds the range, or nil.
func (ps *peers) replica(desc *kv.Descriptor, turn int) *peer {
	return firstUp(len(desc.Replicas), turn, func(i int) *peer { return ps.byNode[desc.Replicas[i].Node] })
}

// other returns a peer that is up and holds the range, in place of one that is slow, or nil.
func (ps *peers) other(desc *kv.Descriptor, slow *peer) *peer {
	for i := 0; slow != nil && i < len(desc.Replicas); i++ {
		if p := ps.byNode[desc.Replicas[i].Node]; p != slow && p.up() {
			return p
		}
	}
	return nil
}

func firstUp(n, turn int, at func(int) *peer) *peer {
	for i := range n {
		if p := at((turn + i) % n); p.up() {
			return p
		}
	}
	return nil
}

// watch pings the peers that need it, and gives up on those that stay silent.
func (r *Router) watch(now time.Duration) {
	for _, p := range r.peers.list {
		silence := now - p.owesSince
		pinged := p.pingedAt > p.owesSince
		switch {
		case !p.up() && silence > resetAfter<<min(p.resets, 3):
			p.owesSince, p.resets = now, p.resets+1
			r.links.Reset(p.addr)
		case !p.up():
			if now-p.pingedAt >= reviveEvery {
				r.ping(now, p)
			}
		case !p.owes || silence < pingAfter:
		case !pinged:
			r.ping(now, p)
		case now-p.pingedAt > silentAfter-pingAfter+time.Duration(p.bytes)*slowestLink:
			r.passOver(now, p, p.addr+" does not answer", true)
		}
	}
}

func (r *Router) ping(now time.Duration, p *peer) {
	p.pingedAt = now
	r.links.Send(p.addr, &kv.Request{Op: kv.OpPing})
}

// LinkDown reports that the connection to addr broke or, if connected is
// false, that it was never made and so nothing queued for it was sent.
func (r *Router) LinkDown(now time.Duration, addr string, connected bool, cause error) {
	p := r.peers.add(addr)
	p.denied = kv.CodeOf(cause) == kv.Unauthenticated
	r.passOver(now, p, cause.Error(), connected)
}

// passOver stops using a peer until it answers, and retries its calls elsewhere.
func (r *Router) passOver(now time.Duration, p *peer, cause string, delivered bool) {
	p.down, p.owes, p.owesSince, p.pingedAt = cause, false, now, now
	for _, c := range r.callsWhere(func(c *Call) bool { return c.peer == p }) {
		c.inDoubt = c.inDoubt || delivered
		r.retry(now, c, cause, true)
	}
	r.admit(now, p)
}
