package host

import (
	"bytes"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/internal/transfer"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

// Every message ends at a host, so the decoders of the packages beneath it are
// fuzzed here, under one set of rules.

var (
	someKey   = kv.DefaultKeyspace.Key("\x00key\xff")
	someRoute = kv.Route{
		Leader: 3, Term: 9, ID: 2, Span: kv.DefaultKeyspace.Span("a", ""), Epoch: 7, Manual: true, LastReplica: 4,
		Replicas: []kv.Replica{{ID: 1, Node: 3}, {ID: 4, Node: 2, Role: kv.Learner}},
	}
	somePut    = kv.Request{Op: kv.OpPut, Key: someKey, Value: []byte("value"), Origin: kv.Origin{Client: 1, Seq: 3, Acked: 2, Known: 4}}
	someReply  = kv.Reply{ID: 1, Code: kv.Redirect, Number: -4, Value: []byte("why"), Resume: someKey, Routes: []kv.Route{someRoute, someRoute}}
	somePlan   = change.Plan{Reason: "size", ID: 3, Key: someKey, Move: kv.Move{From: 1, To: 2}, Other: &someRoute.Descriptor}
	someRecord = change.Record{Phase: change.Published, Plan: somePlan, Publication: kv.Publication{
		Kind: kv.Merging, Results: []kv.Descriptor{someRoute.Descriptor, someRoute.Descriptor}, Bytes: []int64{1, 2},
	}}
	someState  = eval.State{Descriptor: someRoute.Descriptor, Usage: kv.Usage{Keys: 1, Bytes: 9}, Change: someRecord}
	someAppend = replica.Message{Range: 2, Support: 1, Commit: 5, Raft: &raftpb.Message{
		Type: raftpb.MsgApp.Enum(), To: new(uint64(1)), From: new(uint64(2)), Term: new(uint64(3)),
		Entries: []*raftpb.Entry{{Term: new(uint64(3)), Data: []byte("entry")}, {Type: raftpb.EntryConfChangeV2.Enum()}},
	}}
	someBeat   = heartbeat{Incarnation: 2, Lease: time.Second, system: someRoute, age: 5, yourAge: 6}
	someAnswer = liveness.Answer{Incarnation: 2, SentAt: time.Hour, Lease: time.Second, Number: 3}
	someCall   = oracle.Call{ID: 1 << 40, Count: 3, First: math.MaxInt64}
	someChunk  = transfer.Chunk{Copy: 1, Seq: 2, Last: true, Sum: math.MaxUint64, Data: []byte("data")}
	someAck    = transfer.Ack{Copy: 1, Next: 3, Refused: true}
)

// fuzzBytes runs a check on each input, which must allocate in proportion to it.
func fuzzBytes(f *testing.F, check func(*testing.T, []byte), seeds ...[]byte) {
	// The largest struct has some hundred bytes for each that encodes it, and lists grow by copying.
	const perByte, slack = 1 << 10, 1 << 20
	hugeCount := kv.AppendCount(nil, 1<<28)
	for _, seed := range seeds {
		f.Add(seed)
		for i := 0; i < min(len(seed), 64); i++ {
			f.Add(slices.Concat(seed[:i], hugeCount, seed[i+1:]))
		}
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		check(t, input)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(slack+perByte*len(input)) {
			t.Errorf("%d bytes of input took %d of memory", len(input), allocated)
		}
	})
}

// fuzzCodec checks that whatever decodes has an encoding that is stable, and
// that is refused if its end is missing or has more after it.
func fuzzCodec[T any](f *testing.F, decode func([]byte) (T, error), encode func(*T, []byte) []byte, values ...T) {
	roundTrip := func(t testing.TB, value *T) []byte {
		encoded := encode(value, nil)
		if again, err := decode(encoded); err != nil || !bytes.Equal(encode(&again, nil), encoded) {
			t.Fatalf("%+v came back as %+v, with the error %v", *value, again, err)
		}
		return encoded
	}
	var seeds [][]byte
	for i := range values {
		seeds = append(seeds, roundTrip(f, &values[i]))
	}
	fuzzBytes(f, func(t *testing.T, input []byte) {
		value, err := decode(input)
		if err != nil {
			return
		}
		encoded := roundTrip(t, &value)
		padded := append(slices.Clip(encoded), 0)
		for n := max(len(encoded)-32, 0); n <= len(padded); n++ {
			if _, err := decode(padded[:n]); err == nil && n != len(encoded) {
				t.Fatalf("%d bytes were taken for the %d of %+v", n, len(encoded), value)
			}
		}
	}, seeds...)
}

func whole[T any](decode func(*kv.Decoder) T) func([]byte) (T, error) {
	return func(b []byte) (T, error) {
		d := kv.NewDecoder(b)
		value := decode(&d)
		return value, d.Finish()
	}
}

func wholeInto[T any](decode func(*kv.Decoder, *T)) func([]byte) (T, error) {
	return whole(func(d *kv.Decoder) (value T) {
		decode(d, &value)
		return value
	})
}

func FuzzRequest(f *testing.F) {
	decode := func(d *kv.Decoder, r *kv.Request) {
		d.Request(r)
		_ = r.Check() // it sees whatever a client sends, and must not panic either
	}
	fuzzCodec(f, wholeInto(decode), (*kv.Request).Append, somePut,
		kv.Request{ID: math.MaxUint64, Op: kv.OpGet, Key: someKey, Revision: 4},
		kv.Request{Op: kv.OpScan, Flags: kv.Reverse, Key: someKey, End: someKey + "z", Limit: 10},
		kv.Request{Op: kv.OpScan, Key: someKey, End: someKey + "z", Sieve: &kv.Sieve{Low: "a", High: "b"}, Branch: &kv.Branch{PageBytes: 9}})
}

func FuzzTxn(f *testing.F) {
	decode := func(b []byte) (kv.Txn, error) {
		_ = (&kv.Request{Op: kv.OpPrepare, Key: someKey, End: someKey + "z", Value: b}).Check() // nor may this panic
		txn, err := kv.DecodeTxn(b)
		return *txn, err
	}
	fuzzCodec(f, decode, (*kv.Txn).Append, kv.Txn{
		ID: kv.TxnID{Client: 1, Seq: 2}, Home: someKey, Locked: []kv.Span{someRoute.Span},
		Steps: []kv.Step{{Op: kv.OpPut, Key: someKey, Value: []byte("value")}, {Op: kv.OpErase, Key: someKey, End: someKey + "z"}},
	})
}

func FuzzChanges(f *testing.F) {
	fuzzBytes(f, func(t *testing.T, input []byte) {
		t.Helper()
		var again kv.Changes
		for change := range kv.Changes(input).All() {
			again = again.Add(change.Row, change.Deleted)
		}
		if len(again) > len(input) {
			t.Errorf("%d bytes held %d of changes", len(input), len(again))
		}
	}, kv.Changes(nil).Add(kv.Row{Key: "key", Value: []byte("value"), Revision: 4}, false).Add(kv.Row{Key: "key", Revision: 5}, true))
}

func FuzzReply(f *testing.F) {
	fuzzCodec(f, wholeInto((*kv.Decoder).Reply), (*kv.Reply).Append, someReply, kv.Reply{})
}

func FuzzRoute(f *testing.F) { fuzzCodec(f, whole((*kv.Decoder).Route), (*kv.Route).Append, someRoute) }

func FuzzChangeCommand(f *testing.F) {
	fuzzCodec(f, whole(change.DecodeCommand), (*change.Command).Append,
		change.Command{Kind: change.PlanMerge, Plan: somePlan}, change.Command{Kind: change.PublishSplit, Base: kv.Usage{Keys: 2}})
}

func FuzzChangeRecord(f *testing.F) {
	fuzzCodec(f, whole(change.DecodeRecord), (*change.Record).Append, someRecord, change.Record{Thawed: 4})
}

func FuzzState(f *testing.F) { fuzzCodec(f, eval.DecodeState, (*eval.State).Append, someState) }

func FuzzCommand(f *testing.F) {
	fuzzCodec(f, eval.DecodeCommand, (*eval.Command).Append,
		eval.Command{Kind: eval.Write, Stamp: 9, Writes: []*kv.Request{&somePut, &somePut}},
		eval.Command{Kind: eval.Change, Epoch: 2, Change: change.Command{Kind: change.Freeze, Plan: somePlan}},
		eval.Command{Kind: eval.Collect, Horizon: 5, RetryFloor: 4}, eval.Command{Kind: eval.Checksum})
}

func FuzzRaftMessage(f *testing.F) {
	fuzzCodec(f, whole(replica.DecodeMessage), appendWhole, someAppend)
}

func appendWhole(m *replica.Message, b []byte) []byte {
	return append(m.Append(b), slices.Concat(m.Data(nil)...)...)
}

func FuzzOffer(f *testing.F) {
	fuzzCodec(f, replica.DecodeOffer, (*replica.Offer).Append, replica.Offer{From: 1, To: 2, Term: 3, Truncated: 4, State: someState})
}

// FuzzHeartbeat covers the liveness heartbeat too, which begins this one.
func FuzzHeartbeat(f *testing.F) {
	withoutKind := func(m *heartbeat, b []byte) []byte { return append(b, m.append(nil)[1:]...) }
	fuzzCodec(f, whole(decodeHeartbeat), withoutKind, someBeat)
}

func FuzzAnswer(f *testing.F) {
	fuzzCodec(f, whole(liveness.DecodeAnswer), (*liveness.Answer).Append, someAnswer)
}

func FuzzOracleCall(f *testing.F) {
	fuzzCodec(f, whole(oracle.DecodeCall), (*oracle.Call).Append, someCall)
}

func FuzzChunk(f *testing.F) {
	fuzzCodec(f, whole(transfer.DecodeChunk), (*transfer.Chunk).Append, someChunk)
}

func FuzzChunkAck(f *testing.F) {
	fuzzCodec(f, whole(transfer.DecodeAck), (*transfer.Ack).Append, someAck)
}

func FuzzRows(f *testing.F) {
	same := func(a, b kv.Row) bool {
		return a.Key == b.Key && a.Revision == b.Revision && a.Stripes == b.Stripes && bytes.Equal(a.Value, b.Value)
	}
	fuzzBytes(f, func(t *testing.T, page []byte) {
		rows := slices.Collect(kv.Rows(page).All())
		var encoded kv.Rows
		for _, row := range rows {
			encoded = encoded.Add(row)
		}
		if again := slices.Collect(encoded.All()); !slices.EqualFunc(again, rows, same) {
			t.Errorf("%v came back as %v", rows, again)
		}
	}, kv.Rows{}.Add(kv.Row{Key: "key", Value: []byte("value"), Revision: 7}).Add(kv.Row{Key: "key", Revision: 8, Stripes: 2}))
}

func FuzzSpan(f *testing.F) {
	fuzzBytes(f, func(t *testing.T, body []byte) {
		span, err := kv.ParseJSON[kv.Span](body)
		if err != nil {
			return
		}
		if again, err := kv.ParseJSON[kv.Span](kv.JSON(span)); err != nil || again.String() != span.String() || again != span {
			t.Errorf("%v came back as %v, with the error %v", span, again, err)
		}
	}, kv.JSON(someRoute.Span), []byte("null"), []byte(`["",""]`))
}

func FuzzMessageBetweenNodes(f *testing.F) {
	const peer, stranger kv.NodeID = 2, 3
	h := &Host{env: &replica.Env{Support: liveness.NewTable(0, 1, 0)}}
	h.env.Support.Add(h.env.Now, peer)
	accepted := func(t testing.TB, from kv.NodeID, message []byte) bool {
		act, err := whole(func(d *kv.Decoder) func() { return h.decode(from, byte(d.Uint()), d) })(message)
		if err == nil && act == nil {
			t.Fatalf("%x is accepted, with nothing to do", message)
		}
		return err == nil
	}
	seeds := [][]byte{
		someBeat.append(nil), someAnswer.Append([]byte{answerKind}), {pingKind}, appendWhole(&someAppend, []byte{raftKind}),
		kv.AppendBytes([]byte{catalogKind}, kv.JSON(kv.Catalog{Cluster: "name", Nodes: []kv.Node{{ID: 1}}})),
		someCall.Append([]byte{stampKind}), someCall.Append([]byte{stampedKind}),
		(&kv.Request{Op: kv.OpFreeze, Key: someKey}).Append([]byte{requestKind}), someReply.Append([]byte{replyKind}),
		{relayKind, 1, 2, 1, pingKind}, someChunk.Append([]byte{chunkKind}), someAck.Append([]byte{chunkAckKind}),
		{doubtKind, 2, 3}, {releaseKind, 2, 3},
	}
	for _, seed := range seeds {
		if !accepted(f, peer, seed) {
			f.Fatalf("%x is refused", seed)
		}
	}
	fuzzBytes(f, func(t *testing.T, message []byte) {
		if fromPeer := accepted(t, peer, message); accepted(t, stranger, message) && !fromPeer {
			t.Errorf("%x is accepted only from a node that is not a peer", message)
		}
	}, seeds...)
}
