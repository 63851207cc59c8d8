package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/rpc"
)

const (
	proxyRole = "serve-as-proxy"
	// One direction of a connection holds at most this many reads of this size.
	// With that much waiting, it stops reading.
	maxPackets, packetBytes = 1024, 64 << 10
)

// links puts a delay between one system's nodes. Each proxy is a process of its
// own, so that the generator's goroutines do not add to the delay.
type links struct {
	delay   time.Duration
	dir     string
	proxies []*cluster.Process
	// direct is as in endpoint.
	direct map[string]string
}

// advertise returns the address at which other nodes are to reach addr.
func (l *links) advertise(addr string) (string, error) {
	if l.delay == 0 {
		return addr, nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	front, err := cluster.FreeAddr()
	if err != nil {
		return "", err
	}
	proxy, err := cluster.StartProcess(filepath.Join(l.dir, "proxies.log"), self, proxyRole, front, addr, l.delay.String())
	if err != nil {
		return "", err
	}
	if l.direct == nil {
		l.direct = map[string]string{}
	}
	l.proxies, l.direct[front] = append(l.proxies, proxy), addr
	return front, nil
}

// serveAsProxy runs until it is killed.
func serveAsProxy(args []string) error {
	if len(args) != 3 {
		return fmt.Errorf("%s takes an address to listen at, a target and a delay", proxyRole)
	}
	delay, err := time.ParseDuration(args[2])
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	for {
		near, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer near.Close()
			if far, err := rpc.DialTCP(context.Background(), args[1]); err == nil {
				relay(near, far, delay)
			}
		}()
	}
}

// relay carries both directions until either ends, and closes both connections.
func relay(a, b net.Conn, delay time.Duration) {
	var other sync.WaitGroup
	other.Go(func() { carry(a, b, delay) })
	carry(b, a, delay)
	other.Wait()
}

// carry reads on while earlier bytes wait, so the delay does not limit bandwidth.
func carry(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, maxPackets)
	go func() {
		defer close(packets)
		for buffer := make([]byte, packetBytes); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{slices.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close() // which ends the reader
		}
	}
	_ = to.Close()
}
