package devcluster

import (
	"cmp"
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
	burstEvery  = 200 * time.Millisecond
	putsInBurst = 16
	keysOfKind  = 500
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
	var gets, puts []kv.Request
	for i := range len(keyKinds) * keysOfKind {
		puts = append(puts, loadPut(i, 0))
	}
	ticker := time.NewTicker(burstEvery)
	defer ticker.Stop()
	for started := time.Now(); ; gets, puts = burst(time.Since(started), random) {
		// Among the gets, a put would hardly ever be the request that a node times.
		if err := cmp.Or(send(s, keyspace, gets), send(s, keyspace, puts)); err != nil {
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
func burst(elapsed time.Duration, random *rand.Rand) (gets, puts []kv.Request) {
	keys := len(keyKinds) * keysOfKind
	near := func(place, spread float64) int {
		return min(max(int((place+spread*random.NormFloat64())*float64(keys)), 0), keys-1)
	}
	crowd := 0.5 - 0.38*math.Cos(2*math.Pi*elapsed.Seconds()/crowdPeriod.Seconds())
	get := func(perSecond float64, key func() int) {
		for range int(perSecond * burstEvery.Seconds()) {
			gets = append(gets, loadGet(key()))
		}
	}
	get(200, func() int { return random.IntN(keys) })
	get(1300, func() int { return near(crowd, 0.035) })
	// A few neighbours are always popular.
	get(400, func() int { return keys*2/5 + int(min(3*random.ExpFloat64(), 20)) })
	if elapsed%hotEvery < hotFor {
		// Steps of the golden ratio keep each hot key far from those before it.
		_, place := math.Modf(float64(elapsed/hotEvery+1) * math.Phi)
		get(1600, func() int { return near(place, 0) })
	}
	random.Shuffle(len(gets), func(i, j int) { gets[i], gets[j] = gets[j], gets[i] })
	for range putsInBurst {
		puts = append(puts, loadPut(near(0.76, 0.015), elapsed))
	}
	return gets, puts
}

func loadGet(i int) kv.Request {
	return kv.Request{Op: kv.OpGet, Key: fmt.Sprintf("%s/%03d", keyKinds[i/keysOfKind], i%keysOfKind)}
}

func loadPut(i int, elapsed time.Duration) kv.Request {
	value := fmt.Appendf(nil, `{"id":%d,"kind":%q,"written_after":%q}`, i%keysOfKind, keyKinds[i/keysOfKind], elapsed.Round(time.Second))
	return kv.Request{Op: kv.OpPut, Key: loadGet(i).Key, Value: value}
}
