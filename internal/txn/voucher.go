package txn

import "github.com/rangekv/rangekv/kv"

// Voucher is a route.Procedure that tells the ranges where a commit has locks that its coordinator is alive.
type Voucher struct {
	id    kv.TxnID
	spans []kv.Span
}

// Voucher returns that of the present attempt. It may be run while the commit goes on.
func (c *Commit) Voucher() Voucher { return Voucher{id: c.header.ID, spans: c.header.Locked} }

// Next implements route.Procedure.
func (v *Voucher) Next() (round []kv.Request) {
	for _, span := range v.spans {
		round = append(round, (&part{span: span}).request(kv.OpVouch, kv.Txn{ID: v.id}))
	}
	return round
}

// Accept implements route.Procedure. A failure costs the commit at most another attempt.
func (v *Voucher) Accept([]kv.Reply) { v.spans = nil }
