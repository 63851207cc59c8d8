package eval

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestAFailedWriteChangesNothingAndSparesItsEntry(t *testing.T) {
	everything := kv.Request{Op: kv.OpScan, Key: allKeys.Start, End: allKeys.End}
	together, apart := newFixture(t), newFixture(t)
	r, codes := rand.New(rand.NewPCG(1, 0)), map[kv.Code]bool{}
	for range 100 {
		var writes []kv.Request
		var want []Result
		for range 12 {
			w, before := randomWrite(r), apart.read(allKeys, everything)
			result := apart.write(w)[0]
			if codes[result.Code] = true; result.Code != kv.OK {
				expect(t, "rows after a failed write", apart.read(allKeys, everything), before)
			}
			writes, want = append(writes, w), append(want, result)
		}
		expect(t, "results", together.write(writes...), want)
		expect(t, "rows", together.read(allKeys, everything), apart.read(allKeys, everything))
	}
	expect(t, "outcomes seen", slices.Sorted(maps.Keys(codes)),
		[]kv.Code{kv.OK, kv.ConditionFailed, kv.Invalid, kv.NotCounter, kv.Overflow, kv.Redirect})
}

func TestConditionsSeeADeletedKeyAsAbsent(t *testing.T) {
	f := newFixture(t)
	putIf := func(flags kv.Flags, revision kv.Revision) Result {
		w := put("k", "v")
		w.Flags, w.Revision = flags, revision
		return f.write(w)[0]
	}
	expect(t, "if present, when absent", putIf(kv.IfPresent, 0), Result{Code: kv.ConditionFailed})
	first := putIf(kv.IfRevision, 0).Revision
	expect(t, "if absent, when present", putIf(kv.IfRevision, 0), Result{Code: kv.ConditionFailed, Revision: first})
	expect(t, "at the right revision", putIf(kv.IfRevision, first).Code, kv.OK)
	expect(t, "at an old revision", putIf(kv.IfRevision, first).Code, kv.ConditionFailed)
	expect(t, "if present, when present", putIf(kv.IfPresent, 0).Code, kv.OK)
	deleted := f.write(del("k"))[0].Revision
	expect(t, "at the delete's revision", putIf(kv.IfRevision, deleted), Result{Code: kv.ConditionFailed})
	expect(t, "if absent, when deleted", putIf(kv.IfRevision, 0).Code, kv.OK)
}

func TestCountersStopAtTheirLimits(t *testing.T) {
	f := newFixture(t)
	const highest, lowest = "9223372036854775807", "-9223372036854775808"
	for _, c := range []struct {
		before string
		delta  int64
		code   kv.Code
		after  string
	}{
		{"5", 0, kv.OK, "5"},
		{"0", math.MaxInt64, kv.OK, highest},
		{"0", math.MinInt64, kv.OK, lowest},
		{highest, math.MinInt64, kv.OK, "-1"},
		{lowest, 1, kv.OK, "-9223372036854775807"},
		{highest, 1, kv.Overflow, highest},
		{lowest, -1, kv.Overflow, lowest},
		{lowest, math.MinInt64, kv.Overflow, lowest},
		{"9223372036854775808", -1, kv.NotCounter, "9223372036854775808"},
		{"", 1, kv.NotCounter, ""},
		{"1\n", 1, kv.NotCounter, "1\n"},
	} {
		what := fmt.Sprintf("%q plus %d", c.before, c.delta)
		expect(t, what, f.write(put("n", c.before), incr("n", c.delta))[1].Code, c.code)
		expect(t, what, f.value("n"), c.after)
	}
}

func TestARetryIsAnsweredUntilItIsAcknowledged(t *testing.T) {
	f := newFixture(t)
	first, second := incr("n", 1), incr("n", 1)
	first.Origin, second.Origin = kv.Origin{Client: 7, Seq: 1}, kv.Origin{Client: 7, Seq: 2, Acked: 2}
	results := f.write(first, first)
	expect(t, "a retry in the same entry", results[1], results[0])
	f.restart()
	expect(t, "a retry after a restart", f.write(first)[0], results[0])
	f.write(second)
	expect(t, "a copy that arrives after the acknowledgement", f.write(first)[0].Code, kv.Forgotten)
	expect(t, "the counter", f.value("n"), "2")
}
