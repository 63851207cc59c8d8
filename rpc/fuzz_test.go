package rpc

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func framed(header uint32, body string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, header), body...)
}

func piece(body string, rest uint32) []byte {
	return append(framed(pieceFlag|uint32(len(body)), ""), framed(rest, body)...)
}

// readAll returns the messages before the first error, and the memory that the inbox then holds.
func readAll(stream []byte) (messages [][]byte, held int) {
	in := NewInbox(bytes.NewReader(stream))
	for in.read() == nil {
		messages = in.messages
	}
	for _, message := range in.messages {
		held += cap(message)
	}
	return messages, held + cap(in.pieces)
}

func FuzzInbox(f *testing.F) {
	f.Add(slices.Concat(framed(3, "one"), framed(0, ""), framed(9, "cut")))
	f.Add(slices.Concat(piece("lar", 2), framed(5, "small"), piece("ge", 0)))
	for _, header := range []uint32{MaxMessageBytes, MaxMessageBytes + 1, pieceFlag | MaxMessageBytes, pieceFlag} {
		f.Add(framed(header, "little"))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		messages, held := readAll(stream)
		if held > 16*len(stream)+4<<20 {
			t.Errorf("%d bytes of input hold %d of memory", len(stream), held)
		}
		out, wire := NewOutbox(InOrder), new(bytes.Buffer)
		for _, message := range messages {
			out.Send(func(b []byte) []byte { return append(b, message[:len(message)/2]...) }, message[len(message)/2:])
		}
		out.Close()
		err := out.Drain(wire)
		if again, _ := readAll(wire.Bytes()); err != nil || !slices.EqualFunc(again, messages, bytes.Equal) {
			t.Errorf("%q came back as %q, with the error %v", messages, again, err)
		}
	})
}

// recital is a connection whose other end says its piece, and ignores the answer.
type recital struct {
	net.Conn
	says io.Reader
}

func (r recital) Read(b []byte) (int, error) { return r.says.Read(b) }
func (recital) Write(b []byte) (int, error)  { return len(b), nil }
func (recital) SetDeadline(time.Time) error  { return nil }

func FuzzGreeting(f *testing.F) {
	const cluster, node = "ours", 2
	for _, hello := range []Hello{
		{Speaks: kv.Spoken},
		{Speaks: kv.Spoken, Channel: DataChannel, Cluster: cluster, From: 1, To: node, Addr: "node1"},
		{Speaks: kv.Spoken, Channel: BeatChannel, Cluster: "theirs", From: 1, To: node},
		{Speaks: kv.Spoken, Channel: BulkChannel, Cluster: cluster, From: 1, To: node + 1},
		{Speaks: later},
	} {
		f.Add(appendMessage(nil, kv.JSON(hello)))
	}
	f.Add(framed(maxGreetingBytes+1, "{"))
	f.Add(slices.Concat(piece("{", 1), piece("}", 0)))
	f.Fuzz(func(t *testing.T, greeting []byte) {
		_, hello, err := Greet(recital{says: bytes.NewReader(greeting)}, func(h Hello) error { return h.Check(cluster, node) })
		entitled := hello.Channel == ClientChannel || hello.Cluster == cluster && hello.To == node
		if _, shared := kv.Spoken.Shared(hello.Speaks); err == nil && (!shared || !entitled) {
			t.Errorf("%+v was let in", hello)
		}
	})
}
