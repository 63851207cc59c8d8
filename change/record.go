package change

import "github.com/rangekv/rangekv/kv"

// Phase is how far a change has durably come. Phases are stored, so values never change.
type Phase uint8

// The phases.
const (
	None Phase = iota
	// SplitPlanned means that the boundary and the child's ID are fixed, and the
	// replicas capture the effect of each write on the child's span.
	SplitPlanned
	// Moving means that a replica is being replaced. The roles in the
	// descriptor say how far that has come.
	Moving
	// MergePlanned is the left range's, until it commits or aborts the merge.
	MergePlanned
	// MergeAborted is the left range's, until the right one can no longer be frozen.
	MergeAborted
	// Frozen is the right range's. It serves nothing, and only an abort thaws it.
	Frozen
	// Published means that the old epoch is over, but the directory may not know.
	Published
)

// Plan is what a change is to do.
type Plan struct {
	// Reason is the cluster's own. It is empty if an operator asked.
	Reason string
	// ID is a split's child, or a merge's attempt. It is drawn from the range
	// IDs, so it is never reused, and later changes have higher ones.
	ID kv.RangeID
	// Key is a split's boundary: the child's first key.
	Key string
	// Move is a move's, or the one that places a split's child. If a split's
	// To has a replica of the parent, there is no From, and To leads the child.
	Move kv.Move
	// Other is the other range of a merge, as it was when that was planned.
	Other *kv.Descriptor
}

// ByHand reports whether an operator asked for the change.
func (p *Plan) ByHand() bool { return p.Reason == "" }

// Placed reports whether a split's child is to be copied to a new node.
func (p *Plan) Placed() bool { return p.Key != "" && p.Move.From != 0 }

// Record is the part of a range's replicated state that holds its change.
type Record struct {
	Phase Phase
	Plan

	// Captured is how the child's usage has changed since a split was planned.
	// The child's usage in any later snapshot, less the Captured of that
	// snapshot, is its usage at the plan. So the publish divides the usage
	// exactly, and yet no write waits for it to be counted.
	Captured kv.Usage
	// LastCaught is the index of the newest record in a placed split's catch-up
	// log, and CaughtBytes the size of that log.
	LastCaught  uint64
	CaughtBytes int64

	// Publication is what the directory must take, once Published.
	Publication kv.Publication

	// Thawed is the highest attempt at a merge that may no longer freeze the
	// range. It alone outlasts a change.
	Thawed kv.RangeID
}

// State returns what the range's state is during the change.
func (r *Record) State() kv.RangeState {
	switch r.Phase {
	case None:
		return kv.Active
	case SplitPlanned:
		return kv.Splitting
	case Moving:
		return kv.Moving
	case Published:
		return r.Publication.Kind
	default:
		return kv.Merging
	}
}

// Capture notes how a write to key changed the range's usage, and reports
// whether the write belongs in the catch-up log.
func (r *Record) Capture(key string, delta kv.Usage) (catchUp bool) {
	if r.Phase != SplitPlanned || key < r.Key {
		return false
	}
	r.Captured = r.Captured.Plus(delta)
	return r.Placed()
}

func (r *Record) enter(phase Phase, plan Plan) {
	*r = Record{Phase: phase, Plan: plan, Thawed: r.Thawed}
}

// Append encodes the plan.
func (p *Plan) Append(b []byte) []byte {
	b = appendMove(kv.AppendBytes(kv.AppendUint(kv.AppendBytes(b, p.Reason), p.ID), p.Key), p.Move)
	if b = kv.AppendBool(b, p.Other != nil); p.Other != nil {
		b = p.Other.Append(b)
	}
	return b
}

// DecodePlan reads a plan that outlives the input.
func DecodePlan(d *kv.Decoder) Plan {
	p := Plan{Reason: d.OwnedText(), ID: kv.RangeID(d.Uint()), Key: d.OwnedText(), Move: decodeMove(d)}
	if d.Bool() {
		p.Other = new(d.Descriptor())
	}
	return p
}

func appendMove(b []byte, m kv.Move) []byte { return kv.AppendUint(kv.AppendUint(b, m.From), m.To) }

func decodeMove(d *kv.Decoder) kv.Move {
	return kv.Move{From: kv.NodeID(d.Uint()), To: kv.NodeID(d.Uint())}
}

// Append encodes the record.
func (r *Record) Append(b []byte) []byte {
	if b = kv.AppendUint(kv.AppendUint(b, r.Thawed), r.Phase); r.Phase == None {
		return b
	}
	b = kv.AppendInt(kv.AppendUint(r.Captured.Append(r.Plan.Append(b)), r.LastCaught), r.CaughtBytes)
	p := &r.Publication
	b = kv.AppendCount(kv.AppendBytes(appendMove(kv.AppendUint(b, p.Kind), p.Move), p.Reason), len(p.Results))
	for i := range p.Results {
		b = kv.AppendInt(p.Results[i].Append(b), p.Bytes[i])
	}
	return b
}

// DecodeRecord reads a record that outlives the input.
func DecodeRecord(d *kv.Decoder) Record {
	r := Record{Thawed: kv.RangeID(d.Uint()), Phase: Phase(d.Uint())}
	if r.Phase == None {
		return r
	}
	r.Plan, r.Captured, r.LastCaught, r.CaughtBytes = DecodePlan(d), d.Usage(), d.Uint(), d.Int()
	p := &r.Publication
	p.Kind, p.Move, p.Reason = kv.RangeState(d.Uint()), decodeMove(d), d.OwnedText()
	for n := d.Count(); n > 0 && !d.Failed(); n-- {
		p.Results, p.Bytes = append(p.Results, d.Descriptor()), append(p.Bytes, d.Int())
	}
	merging := r.Phase == MergePlanned || r.Phase == MergeAborted || r.Phase == Frozen
	if r.Phase > Published || merging && r.Other == nil {
		d.Fail()
	}
	return r
}
