package kv

import (
	"bytes"
	"math"
	"reflect"
	"testing"
)

// roundTrip also checks that a message cut short, or with more after it, is refused.
func roundTrip[T any](t *testing.T, want T, encode func(*T, []byte) []byte, decode func(*Decoder, *T)) {
	t.Helper()
	whole := encode(&want, nil)
	padded := append(bytes.Clone(whole), 0)
	for n := range len(padded) + 1 {
		var got T
		d := NewDecoder(padded[:n])
		decode(&d, &got)
		if err := d.Finish(); (err == nil) != (n == len(whole)) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%d bytes of %d gave %+v and %v, from %+v", n, len(whole), got, err, want)
		}
	}
}

func TestMessagesSurviveTheirEncoding(t *testing.T) {
	key, value := DefaultKeyspace.Key("\x00\xff"), []byte("\x80value")
	for _, request := range []Request{
		{ID: math.MaxUint64, Attempt: math.MaxUint32, Op: OpGet, Flags: Forward, Range: 2, Epoch: 3, Key: key, Revision: 4},
		{Op: OpIncr, Key: key, Value: value, Delta: math.MinInt64, Origin: Origin{Client: 1, Seq: 2, Acked: 3, Known: 4}},
		{Op: OpScan, Flags: Reverse | KeysOnly, Node: 5, Key: key, End: key + "z", Limit: math.MaxInt64, Value: value},
	} {
		roundTrip(t, request, (*Request).Append, (*Decoder).Request)
	}
	route := Route{
		Leader: 3, Term: 9, ID: 2, Span: DefaultKeyspace.Span("\xff", ""), Epoch: 7, Manual: true, Replicas: []Replica{{ID: 1, Node: 3}, {ID: 4, Node: 2}},
	}
	reply := Reply{ID: 1, Attempt: 2, Code: Redirect, Revision: 3, Number: -4, Value: value, Resume: key, Routes: []Route{route, route}}
	roundTrip(t, reply, (*Reply).Append, (*Decoder).Reply)

	if got, err := ParseJSON[Route](JSON(route)); err != nil || !reflect.DeepEqual(got, route) {
		t.Errorf("JSON gave %v and %v, want %v", got, err, route)
	}
}

func TestACountBeyondTheInputIsRefused(t *testing.T) {
	d := NewDecoder(AppendCount(nil, math.MaxInt))
	if n := d.Count(); n != 0 || d.Finish() == nil {
		t.Errorf("got %d and %v", n, d.Finish())
	}
}
