package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rangekv/rangekv/client"
)

func Example() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs) // such as []string{"127.0.0.1:7400"}
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	if _, err := c.Put(ctx, "greeting", []byte("hello")); err != nil {
		log.Panic(err)
	}
	item, err := c.Get(ctx, "greeting")
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s: %s\n", item.Key, item.Value)

	_, err = c.Get(ctx, "farewell")
	fmt.Println("missing:", errors.Is(err, client.ErrNotFound))
	// Output:
	// greeting: hello
	// missing: true
}

func ExampleClient_Scan() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	for i, name := range []string{"Ada", "Barbara", "Grace"} {
		if _, err := c.Put(ctx, fmt.Sprint("user/", i+1), []byte(name)); err != nil {
			log.Panic(err)
		}
	}

	for item, err := range c.Scan(ctx, client.Prefix("user/"), client.Reverse(), client.Limit(2)) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s: %s\n", item.Key, item.Value)
	}
	// Output:
	// user/3: Grace
	// user/2: Barbara
}

// A read, a change and a conditional write, repeated until no other writer
// comes between them.
func ExampleIfRevision() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	for {
		// A missing key has revision zero, which requires it still to be missing.
		item, err := c.Get(ctx, "basket")
		if err != nil && !errors.Is(err, client.ErrNotFound) {
			log.Panic(err)
		}
		_, err = c.Put(ctx, "basket", append(item.Value, "pear\n"...), client.IfRevision(item.Revision))
		if !errors.Is(err, client.ErrConditionFailed) {
			fmt.Println("added:", err == nil)
			break
		}
	}
	// Output: added: true
}

func ExampleAt() {
	ctx := context.Background()
	c, err := client.Dial(ctx, addrs)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	revision, err := c.Put(ctx, "light", []byte("red"))
	if err != nil {
		log.Panic(err)
	}
	if _, err := c.Put(ctx, "light", []byte("green")); err != nil {
		log.Panic(err)
	}
	item, err := c.Get(ctx, "light", client.At(revision))
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("it was %s\n", item.Value)
	// Output: it was red
}

func ExampleClient_Query() {
	ctx := context.Background()
	indexedPeople(ctx) // rangekv index create by_age --field age --keyspace people
	c, err := client.Dial(ctx, addrs)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	people := c.Keyspace("people")
	for name, age := range map[string]int{"Ada": 36, "Grace": 85, "Leonarda": 101, "Pip": 9} {
		if _, err := people.Put(ctx, name, fmt.Appendf(nil, `{"age":%d}`, age)); err != nil {
			log.Panic(err)
		}
	}

	for item, err := range people.Query(ctx, "by_age", client.Between(18, nil)) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s: %s\n", item.Key, item.Value)
	}
	// Output:
	// Ada: {"age":36}
	// Grace: {"age":85}
	// Leonarda: {"age":101}
}
