package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/rangekv/rangekv/rpc"
)

// httpPool has one kept-alive connection for each caller. It stands in for
// http.Transport, whose two goroutines a connection would take a good part of
// the cores that the servers need.
type httpPool struct {
	all  *rotation[*httpConn]
	idle chan *httpConn
}

// httpConn keeps its buffers from one request to the next.
type httpConn struct {
	net.Conn
	host     string
	reader   *bufio.Reader
	head     []byte
	body     []byte
	response bytes.Buffer
}

// newHTTPPool spreads the connections evenly over addrs.
func newHTTPPool(ctx context.Context, addrs []string, size int) (*httpPool, error) {
	idle := make(chan *httpConn, size)
	all, err := newRotation(size, func(i int) (*httpConn, error) {
		addr := addrs[i%len(addrs)]
		conn, err := rpc.DialTCP(ctx, addr)
		if err != nil {
			return nil, err
		}
		c := &httpConn{Conn: conn, host: addr, reader: bufio.NewReader(conn)}
		idle <- c
		return c, nil
	})
	return &httpPool{all: all, idle: idle}, err
}

func (p *httpPool) take() *httpConn { return <-p.idle }

func (p *httpPool) release(c *httpConn) { p.idle <- c }

// exchange sends a request for the path prefix+key, which must need no escaping.
// The response is good until the next exchange. Any status but 200 is an error.
func (c *httpConn) exchange(ctx context.Context, method, prefix, key string, body []byte) ([]byte, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	c.head = c.head[:0]
	for _, part := range [...]string{method, " ", prefix, key, " HTTP/1.1\r\nHost: ", c.host} {
		c.head = append(c.head, part...)
	}
	if method != http.MethodGet {
		c.head = strconv.AppendInt(append(c.head, "\r\nContent-Length: "...), int64(len(body)), 10)
	}
	c.head = append(c.head, "\r\n\r\n"...)
	if _, err := (&net.Buffers{c.head, body}).WriteTo(c.Conn); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.response.Reset()
	if _, err := c.response.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s: %.200s", c.host, response.Status, c.response.Bytes())
	}
	return c.response.Bytes(), nil
}
