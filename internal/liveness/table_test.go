package liveness

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const lease = 500 * time.Millisecond

// side is a node with one peer, whose data has just been heard.
type side struct {
	*Table
	peer *Peer
}

func newSide(incarnation uint32) side {
	table := NewTable(0, incarnation, 0)
	table.Lease = lease
	table.Add(0, 9)
	table.Peer(9).HeardData(0)
	return side{table, table.Peer(9)}
}

// beat asks for support, and returns the number that the asker then counts on.
func beat(now time.Duration, asker, giver side) uint64 {
	if answer, ok := giver.Answer(now, giver.peer, asker.Heartbeat(now, asker.peer)); ok {
		asker.Accept(asker.peer, answer)
	}
	return asker.peer.Received(now)
}

func TestSupportEndsForItsHolderFirstAtAnyPermittedDrift(t *testing.T) {
	asker, giver := newSide(1), newSide(1)
	if beat(0, asker, giver) == 0 {
		t.Fatal("no support was given")
	}
	for now := time.Duration(0); now < 2*lease; now += time.Millisecond {
		if asker.peer.Received(now*9/10) != 0 && giver.peer.Given(now*11/10) == 0 {
			t.Fatalf("after %v the holder counts on a promise that has ended", now)
		}
	}
}

func TestSupportIsRenumberedAfterALapseOrARestart(t *testing.T) {
	asker, giver := newSide(1), newSide(1)
	first := beat(0, asker, giver)
	renewed := beat(lease/2, asker, giver)
	lapsed := beat(2*lease, asker, giver)
	giver = newSide(2)
	giverRestarted := beat(2*lease, asker, giver)
	askerRestarted := beat(2*lease, newSide(2), giver)
	if renewed != first || lapsed <= first || giverRestarted <= lapsed || askerRestarted <= giverRestarted {
		t.Errorf("the numbers are %x", []uint64{first, renewed, lapsed, giverRestarted, askerRestarted})
	}
	if _, ok := giver.Answer(2*lease, giver.peer, asker.Heartbeat(2*lease, asker.peer)); ok {
		t.Error("a heartbeat from before the restart was answered")
	}
}

func TestAnAnswerToAnEarlierProcessGivesNoSupport(t *testing.T) {
	old, restarted, giver := newSide(1), newSide(2), newSide(1)
	answer, _ := giver.Answer(0, giver.peer, old.Heartbeat(0, old.peer))
	if restarted.Accept(restarted.peer, answer); restarted.peer.Received(0) != 0 {
		t.Error("it was counted")
	}
}

func TestSupportNeedsBothDisksAndDataBothWays(t *testing.T) {
	for name, harm := range map[string]func(side){
		"a stalled disk": func(s side) { s.Stalled = true },
		"silent data":    func(s side) { s.peer.HeardData(-StallAfter) },
	} {
		sick := newSide(1)
		harm(sick)
		if beat(0, sick, newSide(1)) != 0 || beat(0, newSide(1), sick) != 0 {
			t.Errorf("support went on despite %s", name)
		}
	}
}

func TestANodeThatHasJustJoinedIsNotDead(t *testing.T) {
	const joined, deadAfter = time.Hour, time.Minute
	table := NewTable(0, 1, 0)
	table.Add(joined, 9)
	for now, want := range map[time.Duration]kv.NodeState{joined: kv.Suspect, joined + deadAfter: kv.Dead} {
		if got := table.State(now, 9, deadAfter); got != want {
			t.Errorf("after %v of silence it is %v, want %v", now-joined, got, want)
		}
	}
}
