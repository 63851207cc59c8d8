package host

import (
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// digestLife is how long a digest waits to be fetched.
const digestLife = 10 * time.Minute

// digest is a replica's answer to a Checksum entry. Its result is nil until it is done.
type digest struct {
	at     time.Duration
	result *kv.Digest
}

func (h *Host) startDigest(id kv.RangeID, pinned eval.Pinned) {
	name := kv.DigestID{Range: id, Index: pinned.Index}
	h.digests[name] = digest{at: h.env.Now}
	h.Driver.Run(BackgroundLane, func() func() {
		defer pinned.View.Close()
		state, _ := eval.LoadState(pinned.View, id)
		result := eval.Digest(pinned.View, &state)
		return func() { h.digests[name] = digest{at: h.env.Now, result: &result} }
	})
}

func (h *Host) answerDigest(call *kv.Call) {
	name, err := kv.ParseJSON[kv.DigestID](call.Value)
	d, started := h.digests[name]
	switch r := h.replicas.byID[name.Range]; {
	case err != nil:
		call.Fail(err)
	case !started && (r == nil && h.hasBorne(name.Range) || r != nil && r.State().Applied.Index >= name.Index):
		call.Answer(kv.Reply{Code: kv.NotFound})
	default:
		call.Answer(kv.Reply{Value: kv.JSON(d.result)})
	}
}
