package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rangekv/rangekv/client"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func ExampleClient_Txn_bankTransfer() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs)
	check(err)
	defer c.Close()
	_, err = c.Apply(ctx, client.Put("account/1", []byte("100")), client.Put("account/2", []byte("0")))
	check(err)

	transfer := func(tx *client.Txn) error {
		left, err := tx.Incr("account/1", -60)
		if err != nil {
			return err
		}
		if left < 0 {
			return errors.New("not enough money")
		}
		_, err = tx.Incr("account/2", 60)
		return err
	}
	fmt.Println(c.Txn(ctx, transfer))
	fmt.Println(c.Txn(ctx, transfer))

	accounts, err := c.GetMany(ctx, []string{"account/1", "account/2"})
	check(err)
	fmt.Printf("%s and %s\n", accounts[0].Value, accounts[1].Value)
	// Output:
	// <nil>
	// not enough money
	// 40 and 60
}

// The revision at which a lock was taken fences off those who held it before.
func ExampleClient_Apply_lock() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs)
	check(err)
	defer c.Close()

	lock := func(ttl time.Duration) (fence client.Revision) {
		for {
			fence, err := c.Put(ctx, "lock", nil, client.IfAbsent(), client.TTL(ttl))
			if !errors.Is(err, client.ErrConditionFailed) {
				check(err)
				return fence
			}
			seen, err := c.Apply(ctx, client.Get("lock"))
			if check(err); seen.Items[0].Revision == 0 {
				continue
			}
			for _, err := range c.Watch(ctx, client.Key("lock"), client.After(seen.Revision)) {
				check(err)
				break
			}
		}
	}
	first := lock(100 * time.Millisecond) // and then its holder stalls
	second := lock(time.Minute)

	for _, fence := range []client.Revision{first, second} {
		_, err := c.Apply(ctx, client.If("lock", client.IfRevision(fence)), client.Put("report", []byte("done")), client.Delete("lock"))
		fmt.Println("written:", err == nil)
	}
	// Output:
	// written: false
	// written: true
}

// Each job leaves the queue in the transaction that records its result, so it counts once.
func ExampleClient_Txn_workQueue() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs)
	check(err)
	defer c.Close()
	_, err = c.Apply(ctx, client.Put("queue/001", []byte("wash")), client.Put("queue/002", []byte("dry")))
	check(err)

	for {
		var job client.Item
		check(c.Txn(ctx, func(tx *client.Txn) error {
			job = client.Item{}
			for item, err := range tx.Scan(client.Prefix("queue/"), client.Limit(1)) {
				if job = item; err != nil {
					return err
				}
			}
			if job.Key == "" {
				return nil
			}
			return errors.Join(tx.Delete(job.Key), tx.Put("done/"+job.Key, job.Value))
		}))
		if job.Key == "" {
			break
		}
		fmt.Printf("did %s\n", job.Value)
	}
	// Output:
	// did wash
	// did dry
}

func ExampleClient_Watch_cache() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs)
	check(err)
	defer c.Close()
	_, err = c.Put(ctx, "config/colour", []byte("red"))
	check(err)

	cache := map[string]string{}
	var loaded client.Revision
	for item, err := range c.Scan(ctx, client.Prefix("config/"), client.StoreRevision(&loaded)) {
		check(err)
		cache[item.Key] = string(item.Value)
	}
	fmt.Println(cache)

	_, err = c.Apply(ctx, client.Delete("config/colour"), client.Put("config/size", []byte("large")))
	check(err)
	for event, err := range c.Watch(ctx, client.Prefix("config/"), client.After(loaded)) {
		check(err)
		if cache[event.Key] = string(event.Value); event.Deleted {
			delete(cache, event.Key)
		}
		if !event.More {
			break // a real cache goes on
		}
	}
	fmt.Println(cache)
	// Output:
	// map[config/colour:red]
	// map[config/size:large]
}
