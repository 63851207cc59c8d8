package transfer

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func TestACopyIsExactOverANetworkThatLosesRepeatsAndCorrupts(t *testing.T) {
	want := strings.Split("offer one two three four five", " ")
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		sender, receiver := NewSender(7), NewReceiver(&Chunk{Copy: 7})
		receiver.Stored(0)
		got := []string{want[0]}
		// Whatever has been sent may arrive at any later time, any number of times.
		var chunks [][]byte
		var acks []Ack
		recent := func(n int) int { return max(n-1-r.IntN(3), 0) }
		for now, step := time.Duration(0), Load; step != Succeed; now += 10 * time.Millisecond {
			switch seq := int(sender.Chunk().Seq); step {
			case Fail:
				t.Fatalf("seed %d gave up with %q", seed, got)
			case Load:
				sender.Loaded(now, []byte(want[seq]), seq == len(want)-1)
				fallthrough
			case Send:
				chunks = append(chunks, sender.Chunk().Append(nil))
			default:
			}
			wire := bytes.Clone(chunks[recent(len(chunks))])
			wire[len(wire)-1] ^= byte(r.IntN(2))
			d := kv.NewDecoder(wire)
			if chunk := DecodeChunk(&d); chunk.Intact() && receiver.Take(&chunk) == Store {
				got = append(got, string(chunk.Data))
				receiver.Stored(now)
			}
			acks = append(acks, receiver.Ack())
			if step = sender.Acked(acks[recent(len(acks))]); step == Wait {
				step = sender.Tick(now)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d copied %q", seed, got)
		}
	}
}

func TestBothSidesGiveUpOnSilence(t *testing.T) {
	sender, receiver := NewSender(7), NewReceiver(&Chunk{Copy: 7})
	sender.Loaded(0, nil, false)
	receiver.Stored(0)
	var resent []time.Duration
	for now := time.Duration(0); now <= AbandonAfter; now += time.Second / 2 {
		step, over := sender.Tick(now), now == AbandonAfter
		if step == Send {
			resent = append(resent, now/resendAfter)
		}
		if (step == Fail) != over || receiver.Abandoned(now) != over {
			t.Fatalf("at %v the sender's step is %d, and abandoned=%v", now, step, receiver.Abandoned(now))
		}
	}
	if want := []time.Duration{1, 2, 4, 8}; !slices.Equal(resent, want) {
		t.Errorf("it was resent after %d waits, want %d", resent, want)
	}
}
