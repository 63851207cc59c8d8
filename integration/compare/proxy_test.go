package main

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestARelayDelaysEachWayWithoutQueueing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, near := net.Pipe()
		far, server := net.Pipe()
		defer client.Close()
		go relay(near, far, linkDelay)
		go func() { _, _ = io.Copy(server, server) }()
		began := time.Now()
		for _, piece := range []string{"a", "b", "c"} {
			if _, err := io.WriteString(client, piece); err != nil {
				t.Fatal(err)
			}
		}
		echo := make([]byte, 3)
		_, err := io.ReadFull(client, echo)
		if took := time.Since(began); err != nil || string(echo) != "abc" || took != 2*linkDelay {
			t.Errorf("got %q, %v, after %v", echo, err, took)
		}
	})
}
