package rpc

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// carry queues messages, and returns them as they arrive.
func carry(t *testing.T, order Order, messages ...string) (arrived []string, err error) {
	t.Helper()
	out := NewOutbox(order)
	for _, message := range messages {
		out.Send(func(b []byte) []byte { return append(b, message...) })
	}
	out.Close()
	var wire bytes.Buffer
	if err := out.Drain(&wire); err != nil {
		t.Fatal(err)
	}
	for in := NewInbox(iotest.HalfReader(&wire)); ; {
		batch, err := in.Receive()
		if err != nil {
			return arrived, err
		}
		for _, message := range batch {
			arrived = append(arrived, string(message))
		}
	}
}

func TestMessagesArriveWholeAndOnlySmallOnesPass(t *testing.T) {
	text := strings.Repeat("0123456", pieceBytes)
	ragged, exact, unbroken := text[:2*pieceBytes+1], text[1:3*pieceBytes+1], text[2:2*pieceBytes+2]
	sent := []string{"first", ragged, "", exact, unbroken, "last"}
	for order, want := range map[Order][]string{InOrder: sent, SmallFirst: {"first", "", unbroken, "last", ragged, exact}} {
		if got, err := carry(t, order, sent...); !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
			t.Errorf("in order=%v: got %.8q and %v, want %.8q", order, got, err, want)
		}
	}
}

func TestAnOversizeMessageEndsTheStream(t *testing.T) {
	huge := strings.Repeat("x", MaxMessageBytes+1)
	for _, order := range []Order{InOrder, SmallFirst} {
		if got, err := carry(t, order, huge); len(got) > 0 || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("in order=%v: got %d messages and %v", order, len(got), err)
		}
	}
}

// writerFunc lets a test act in the middle of a Drain.
type writerFunc func([]byte)

func (f writerFunc) Write(b []byte) (int, error) {
	f(b)
	return len(b), nil
}

func TestASmallMessagePassesALargeOneThatIsHalfSent(t *testing.T) {
	out := NewOutbox(SmallFirst)
	out.Send(func(b []byte) []byte { return append(b, make([]byte, MaxQueuedBytes)...) })
	if !out.Full() {
		t.Error("the outbox does not push back")
	}
	written, passedAt := 0, 0
	err := out.Drain(writerFunc(func(b []byte) {
		if written += len(b); bytes.Contains(b, []byte("small")) {
			passedAt = written
		}
		if written > pieceBytes {
			out.Send(func(b []byte) []byte { return append(b, "small"...) })
			out.Close()
		}
	}))
	if err != nil || passedAt == 0 || passedAt > 2*pieceBytes || out.Full() {
		t.Errorf("it passed at byte %d of %d, with %v and full=%v", passedAt, written, err, out.Full())
	}
}

func TestNoBufferIsUsedAgainBeforeItHasBeenWritten(t *testing.T) {
	const messages = 60
	sizes := []int{1, sharedBytes, pieceBytes, 2*pieceBytes + 1}
	for _, order := range []Order{InOrder, SmallFirst} {
		out, random := NewOutbox(order), rand.New(rand.NewPCG(1, 2))
		var sent [][]byte
		sendSome := func() {
			for range min(3, messages-len(sent)) {
				message := bytes.Repeat([]byte{byte(len(sent))}, sizes[random.IntN(len(sizes))])
				if sent = append(sent, message); random.IntN(3) == 0 {
					out.Send(func(b []byte) []byte { return append(b, message[0]) }, message[1:])
				} else {
					out.Send(func(b []byte) []byte { return append(b, message...) })
				}
			}
			if len(sent) == messages {
				out.Close()
			}
		}
		sendSome()
		var wire bytes.Buffer
		if err := out.Drain(writerFunc(func(b []byte) {
			for other := borrowBuffer(); cap(other) > 0; other = borrowBuffer() {
				clear(other[:cap(other)]) // as another outbox may
			}
			sendSome()
			wire.Write(b)
		})); err != nil {
			t.Fatal(err)
		}
		for in, arrived := NewInbox(&wire), 0; arrived < messages; {
			batch, err := in.Receive()
			if err != nil {
				t.Fatalf("in order=%v: after %d messages: %v", order, arrived, err)
			}
			for _, message := range batch {
				if len(message) == 0 || message[0] >= messages || !bytes.Equal(message, sent[message[0]]) {
					t.Fatalf("in order=%v: the message after %d others is spoilt", order, arrived)
				}
				sent[message[0]], arrived = nil, arrived+1
			}
		}
	}
}
