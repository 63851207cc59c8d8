package devcluster

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// LoadKeyspace is the only keyspace that Load touches.
const LoadKeyspace = "dev-load"

const (
	// Requests go in bursts, which share frames and syncs, and so take little CPU.
	burstEvery = 200 * time.Millisecond
	keysOfKind = 500
	// A crowd goes to and fro over the keys in crowdPeriod.
	crowdPeriod = 100 * time.Second
	// Another key is hot for hotFor in every hotEvery, and has enough gets to be given a range of its own.
	hotEvery = 30 * time.Second
	hotFor   = 18 * time.Second
)

var keyKinds = []string{"carts", "orders", "products", "reviews", "sessions", "users"}

// Load sends skewed, shifting requests until ctx ends, or their keyspace is
// dropped. Requests that fail are not repeated.
func (c *Cluster) Load(ctx context.Context) error {
	s, err := session.New(c.Addrs(), session.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, s.Close)()
	a := admin.Admin{Session: s}
	if _, err := a.CreateKeyspace(ctx, kv.KeyspaceSpec{Name: LoadKeyspace, Scheme: kv.RangeScheme}); err != nil {
		return err
	}
	keyspace, err := a.FreshKeyspace(ctx, LoadKeyspace)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	var requests []kv.Request
	for i := range len(keyKinds) * keysOfKind {
		requests = append(requests, loadPut(i, 0))
	}
	ticker := time.NewTicker(burstEvery)
	defer ticker.Stop()
	for started := time.Now(); ; requests = burst(time.Since(started), random) {
		if err := send(s, keyspace, requests); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// send waits for the replies, so that a slow cluster gets less. Its only error is that the keyspace is gone.
func send(s *session.Session, keyspace *kv.Keyspace, requests []kv.Request) (gone error) {
	var pending sync.WaitGroup
	var once sync.Once
	pending.Add(len(requests))
	for _, request := range requests {
		request.Key = keyspace.Key(request.Key)
		s.Go(request, func(reply kv.Reply) {
			if reply.Code == kv.NoKeyspace {
				once.Do(func() { gone = reply.Err() })
			}
			pending.Done()
		})
	}
	pending.Wait()
	return gone
}

// burst returns the requests to send at some time after the start.
func burst(elapsed time.Duration, random *rand.Rand) (requests []kv.Request) {
	keys := len(keyKinds) * keysOfKind
	near := func(place, spread float64) int {
		return min(max(int((place+spread*random.NormFloat64())*float64(keys)), 0), keys-1)
	}
	crowd := 0.5 - 0.38*math.Cos(2*math.Pi*elapsed.Seconds()/crowdPeriod.Seconds())
	add := func(perSecond float64, request func() kv.Request) {
		for range int(perSecond * burstEvery.Seconds()) {
			requests = append(requests, request())
		}
	}
	add(200, func() kv.Request { return loadGet(random.IntN(keys)) })
	add(1300, func() kv.Request { return loadGet(near(crowd, 0.035)) })
	add(400, func() kv.Request { return loadGet(near(0.4+min(math.Floor(2.5*random.ExpFloat64()), 20)/1000, 0)) })
	add(80, func() kv.Request { return loadPut(near(0.76, 0.015), elapsed) })
	if elapsed%hotEvery < hotFor {
		// Steps of the golden ratio keep each hot key far from those before it.
		_, place := math.Modf(float64(elapsed/hotEvery+1) * math.Phi)
		add(1600, func() kv.Request { return loadGet(near(place, 0)) })
	}
	random.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
	return requests
}

func loadGet(i int) kv.Request {
	return kv.Request{Op: kv.OpGet, Key: fmt.Sprintf("%s/%03d", keyKinds[i/keysOfKind], i%keysOfKind)}
}

func loadPut(i int, elapsed time.Duration) kv.Request {
	value := fmt.Appendf(nil, `{"id":%d,"kind":%q,"written_after":%q}`, i%keysOfKind, keyKinds[i/keysOfKind], elapsed.Round(time.Second))
	return kv.Request{Op: kv.OpPut, Key: loadGet(i).Key, Value: value}
}
