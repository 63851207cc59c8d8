package liveness

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// Heartbeat asks for support.
type Heartbeat struct {
	// Incarnation counts the sender's starts.
	Incarnation uint32
	// SentAt is on the sender's clock, and means nothing to the receiver.
	SentAt time.Duration
	// Lease is how long to promise. It is zero if the sender is unfit to lead.
	Lease time.Duration
	// Stopping is set while the sender hands its leaderships over.
	Stopping bool
}

// Answer gives support.
type Answer struct {
	// Incarnation and SentAt are the heartbeat's.
	Incarnation uint32
	SentAt      time.Duration
	Lease       time.Duration
	Number      uint64
}

// Append encodes the heartbeat.
func (h Heartbeat) Append(b []byte) []byte {
	return kv.AppendBool(kv.AppendInt(kv.AppendInt(kv.AppendUint(b, h.Incarnation), h.SentAt), h.Lease), h.Stopping)
}

// DecodeHeartbeat reads a heartbeat.
func DecodeHeartbeat(d *kv.Decoder) Heartbeat {
	return Heartbeat{Incarnation: uint32(d.Uint()), SentAt: time.Duration(d.Int()), Lease: time.Duration(d.Int()), Stopping: d.Bool()}
}

// Append encodes the answer.
func (a Answer) Append(b []byte) []byte {
	return kv.AppendUint(kv.AppendInt(kv.AppendInt(kv.AppendUint(b, a.Incarnation), a.SentAt), a.Lease), a.Number)
}

// DecodeAnswer reads an answer.
func DecodeAnswer(d *kv.Decoder) Answer {
	return Answer{Incarnation: uint32(d.Uint()), SentAt: time.Duration(d.Int()), Lease: time.Duration(d.Int()), Number: d.Uint()}
}
