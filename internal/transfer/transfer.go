package transfer

import (
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rangekv/rangekv/kv"
)

const (
	// resendAfter is the first wait for an acknowledgement, for each MiB. It doubles.
	resendAfter = time.Second
	// AbandonAfter is how long either side waits for progress.
	AbandonAfter = 15 * time.Second
)

// Chunk is one piece of a copy. Chunk zero is an offer, which says what follows.
type Chunk struct {
	// Copy is unique among all that the sending node ever makes.
	Copy uint64
	Seq  uint64
	Last bool
	Sum  uint64
	Data []byte
}

// Ack says how far a copy has come.
type Ack struct {
	Copy uint64
	// Next is the chunk that the receiver needs.
	Next uint64
	// Refused ends the copy unfinished.
	Refused bool
}

// Append encodes the chunk.
func (c *Chunk) Append(b []byte) []byte {
	return kv.AppendBytes(kv.AppendUint(kv.AppendBool(kv.AppendUint(kv.AppendUint(b, c.Copy), c.Seq), c.Last), c.Sum), c.Data)
}

// DecodeChunk reads a chunk that shares the input's memory.
func DecodeChunk(d *kv.Decoder) Chunk {
	return Chunk{Copy: d.Uint(), Seq: d.Uint(), Last: d.Bool(), Sum: d.Uint(), Data: d.Bytes()}
}

// Intact reports whether the chunk matches its checksum.
func (c *Chunk) Intact() bool { return xxhash.Sum64(c.Data) == c.Sum }

// Append encodes the acknowledgement.
func (a Ack) Append(b []byte) []byte {
	return kv.AppendBool(kv.AppendUint(kv.AppendUint(b, a.Copy), a.Next), a.Refused)
}

// DecodeAck reads an acknowledgement.
func DecodeAck(d *kv.Decoder) Ack { return Ack{Copy: d.Uint(), Next: d.Uint(), Refused: d.Bool()} }

// Step is what a side of a copy needs next.
type Step uint8

// The steps.
const (
	Wait Step = iota
	// Load asks the sender's owner to read the next chunk, and call Loaded.
	Load
	// Send asks the sender's owner to send Chunk.
	Send
	// Store asks the receiver's owner to keep the chunk, and call Stored.
	Store
	// Acknowledge asks the receiver's owner to send Ack.
	Acknowledge
	Succeed
	Fail
)

// Sender has one chunk on its way at a time, and keeps it until it is acknowledged.
type Sender struct {
	chunk   Chunk
	loading bool
	// sends counts how often the chunk has been sent, the first time at sentAt.
	sends  int
	sentAt time.Duration
}

// NewSender starts a copy, whose first step is Load.
func NewSender(id uint64) Sender { return Sender{chunk: Chunk{Copy: id}, loading: true} }

// Chunk returns the chunk to send.
func (s *Sender) Chunk() *Chunk { return &s.chunk }

// Loading reports whether the owner is reading a chunk.
func (s *Sender) Loading() bool { return s.loading }

// Loaded takes the next chunk's data. The next step is Send.
func (s *Sender) Loaded(now time.Duration, data []byte, last bool) {
	s.chunk = Chunk{Copy: s.chunk.Copy, Seq: s.chunk.Seq, Last: last, Sum: xxhash.Sum64(data), Data: data}
	s.loading, s.sends, s.sentAt = false, 1, now
}

// Acked takes an acknowledgement.
func (s *Sender) Acked(ack Ack) Step {
	switch {
	case s.loading:
		return Wait
	case ack.Refused:
		return Fail
	case ack.Next != s.chunk.Seq+1:
		return Wait
	case s.chunk.Last:
		return Succeed
	}
	s.chunk, s.loading = Chunk{Copy: s.chunk.Copy, Seq: ack.Next}, true
	return Load
}

// Tick resends a chunk that has gone unacknowledged, and in the end gives up.
func (s *Sender) Tick(now time.Duration) Step {
	// One large value makes a chunk of many MiB. Sent again while it is
	// still crossing, it would hold up the next, which would then be sent again too.
	patience := resendAfter * time.Duration(max(len(s.chunk.Data)>>20, 1))
	switch waited := now - s.sentAt; {
	case s.loading:
	case waited >= AbandonAfter:
		return Fail
	case waited >= patience<<(s.sends-1):
		s.sends++
		return Send
	}
	return Wait
}

// Receiver takes each chunk of a copy once, in order.
type Receiver struct {
	ack      Ack
	storing  bool
	storedAt time.Duration
}

// NewReceiver accepts an offer. Its owner calls Stored when it is ready for more.
func NewReceiver(offer *Chunk) Receiver { return Receiver{ack: Ack{Copy: offer.Copy}, storing: true} }

// Ack returns the acknowledgement to send.
func (r *Receiver) Ack() Ack { return r.ack }

// Take decides what to do with an intact chunk.
func (r *Receiver) Take(chunk *Chunk) Step {
	switch {
	case r.storing:
		return Wait
	case chunk.Seq != r.ack.Next:
		return Acknowledge
	}
	r.storing = true
	return Store
}

// Stored notes that the chunk is kept. The next step is Acknowledge.
func (r *Receiver) Stored(now time.Duration) {
	r.ack.Next++
	r.storing, r.storedAt = false, now
}

// Abandoned reports whether the sender has been silent for too long.
func (r *Receiver) Abandoned(now time.Duration) bool {
	return !r.storing && now-r.storedAt >= AbandonAfter
}

// Storing reports whether the owner is busy with a chunk.
func (r *Receiver) Storing() bool { return r.storing }
