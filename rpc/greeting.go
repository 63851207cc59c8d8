package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// magic opens a stream. No HTTP request, and so nothing that a web page can
// make a browser send, begins with it.
const magic = "\x00rkv"

// deniedMark begins the refusal of a caller's credentials.
const deniedMark = "unauthenticated: "

const (
	greetingTimeout  = 3 * time.Second
	maxGreetingBytes = 4 << 10
)

// Channel says what a stream carries.
type Channel uint8

// The channels. Nodes keep them apart so that heartbeats never wait behind data.
const (
	ClientChannel Channel = iota
	BeatChannel
	DataChannel
	BulkChannel
)

// Hello opens a stream.
type Hello struct {
	// Speaks is set by Open.
	Speaks  kv.Protocols `json:"speaks"`
	Channel Channel      `json:"channel"`
	// Cluster is the one that the dialler expects, if it expects any.
	Cluster string `json:"cluster"`
	// From, To and Addr are set between nodes. Addr is where From now listens.
	From kv.NodeID `json:"from"`
	To   kv.NodeID `json:"to"`
	Addr string    `json:"addr"`
	// Token is set by Open, from a Dialer that Secure made.
	Token string `json:"token,omitempty"`
}

// Check returns why the given node must refuse the stream, if it must.
func (h Hello) Check(cluster string, node kv.NodeID) error {
	switch _, shared := kv.Spoken.Shared(h.Speaks); {
	case !shared:
		return fmt.Errorf("%sit speaks %v, and the caller %v. Upgrade the older", noSharedProtocol, kv.Spoken, h.Speaks)
	case h.Channel == ClientChannel && h.Cluster == "":
		return nil
	case cluster == "":
		return errors.New("it belongs to no cluster yet")
	case h.Cluster != cluster:
		return fmt.Errorf("it belongs to cluster %s, not %.40q", cluster, h.Cluster)
	case h.Channel != ClientChannel && h.To != node:
		return fmt.Errorf("it is node %d, not node %d", node, h.To)
	}
	return nil
}

// Conn is a connection whose greeting is over.
type Conn struct {
	net.Conn
	*Inbox
}

// Dialer opens a connection to a node's address.
type Dialer func(ctx context.Context, addr string) (net.Conn, error)

// DialTCP is the Dialer for real networks.
func DialTCP(ctx context.Context, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", addr)
}

// Open connects to addr and greets the node there.
func Open(ctx context.Context, dial Dialer, addr string, hello Hello) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	raw, err := dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	hello.Speaks = kv.Spoken
	if secure, ok := raw.(secured); ok {
		hello.Token = secure.token
	}
	conn := &Conn{Conn: raw, Inbox: NewInbox(raw)}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	var refusal []byte
	if _, err = raw.Write(appendMessage([]byte(magic), kv.JSON(hello))); err == nil {
		refusal, err = conn.greeting()
	}
	switch {
	case !stop():
		err = fmt.Errorf("%s did not answer", addr)
	case err != nil:
		err = fmt.Errorf("%s did not answer as a rangekv node does: %w", addr, err)
	case bytes.HasPrefix(refusal, []byte(deniedMark)):
		err = kv.Errorf(kv.Unauthenticated, "%v", &RefusedError{Addr: addr, Reason: string(refusal[len(deniedMark):])})
	case len(refusal) > 0:
		err = &RefusedError{Addr: addr, Reason: string(refusal)}
	default:
		return conn, nil
	}
	_ = raw.Close()
	return nil, err
}

// RefusedError means that a node answered, and was not the one wanted.
type RefusedError struct{ Addr, Reason string }

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the node at %s refused the connection: %q", e.Addr, e.Reason)
}

// Greet answers the greeting on a connection whose magic has been read. It
// refuses the stream if check fails.
func Greet(raw net.Conn, check func(Hello) error) (*Conn, Hello, error) {
	_ = raw.SetDeadline(time.Now().Add(greetingTimeout)) // a broken connection fails the read
	conn := &Conn{Conn: raw, Inbox: NewInbox(raw)}
	body, err := conn.greeting()
	if err != nil {
		return nil, Hello{}, err
	}
	hello, err := kv.ParseJSON[Hello](body)
	if err == nil {
		err = check(hello)
	}
	var refusal []byte
	if kv.CodeOf(err) == kv.Unauthenticated {
		refusal = []byte(deniedMark + err.Error())
	} else if err != nil {
		refusal = []byte(err.Error())
	}
	_, writeErr := raw.Write(appendMessage(nil, refusal))
	return conn, hello, errors.Join(err, writeErr, raw.SetDeadline(time.Time{}))
}

// greeting reads the first message, under a limit that suits a stranger.
func (c *Conn) greeting() ([]byte, error) {
	c.limit = maxGreetingBytes
	defer func() { c.limit = MaxMessageBytes }()
	for len(c.messages) == 0 {
		if err := c.read(); err != nil {
			return nil, err
		}
	}
	return c.messages[0], nil
}

func appendMessage(b, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(message))), message...)
}

// Ask sends one request on a connection of its own. It is for the few calls
// that come before there is a cluster to route by.
func Ask(ctx context.Context, dial Dialer, addr string, request kv.Request) (kv.Reply, error) {
	var reply kv.Reply
	conn, err := Open(ctx, dial, addr, Hello{Channel: ClientChannel})
	if err != nil {
		return reply, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(appendMessage(nil, request.Append(nil))); err != nil {
		return reply, err
	}
	messages, err := conn.Receive()
	if err != nil {
		return reply, fmt.Errorf("%s did not answer: %w", addr, errors.Join(ctx.Err(), err))
	}
	d := kv.NewDecoder(messages[0])
	d.Reply(&reply)
	if err := d.Finish(); err != nil {
		return reply, err
	}
	return reply, reply.Err()
}
