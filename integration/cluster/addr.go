package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the range that systems give to outgoing connections,
// so that none of those takes a node's port while it is down.
const (
	firstPort    = 20_000
	portCount    = 12_000
	portAttempts = 1000
)

var givenAddrs sync.Map

// FreeAddr returns a loopback address that nothing listens on, and that this
// process has not been given before.
func FreeAddr() (string, error) {
	var cause error
	for range portAttempts {
		addr := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			cause = err
			continue
		}
		if err := listener.Close(); err != nil {
			return "", err
		}
		if _, given := givenAddrs.LoadOrStore(addr, true); !given {
			return addr, nil
		}
	}
	return "", fmt.Errorf("found no free port from %d to %d: %w", firstPort, firstPort+portCount-1, cause)
}
