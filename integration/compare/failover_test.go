package main

import (
	"testing"
	"time"
)

func TestAWriteInFlightAtTheKillDoesNotEndTheGap(t *testing.T) {
	at := time.UnixMilli
	m := &gapMeter{resumed: make(chan time.Duration, 1)}
	m.succeeded(at(0), at(1))
	m.succeeded(at(1), at(900)) // a stall before the kill
	m.killing(at(1000))
	m.killed(at(1002))
	m.succeeded(at(999), at(1003))
	if len(m.resumed) > 0 {
		t.Fatal("writes count as resumed")
	}
	m.succeeded(at(1001), at(1503))
	m.succeeded(at(1503), at(1505))
	if len(m.resumed) == 0 || <-m.resumed != 500*time.Millisecond {
		t.Errorf("got a gap of %v, want 500ms", m.longest)
	}
}
