package access

import (
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// A caller whose token has limits may not see all that a scan, a query, a watch or a
// transaction reads, nor take locks. So it sends the operation as an errand, and a node runs it.
//
// If there is more to come, the reply's Number is a ticket, which the next request
// has as its Limit. Each request is also whole: a node that does not know the ticket begins from it.

type errandKind uint8

// The first three go in an OpFetch, and the others in an OpCommit.
const (
	scanErrand errandKind = 1 + iota
	queryErrand
	watchErrand
	commitErrand
	stripeErrand
)

func (k errandKind) op() kv.Op {
	if k >= commitErrand {
		return kv.OpCommit
	}
	return kv.OpFetch
}

type errand struct {
	kind            errandKind
	keyspace, index string
	// start and end are the user's bounds. Key is the last that a scan has had, or the counter to stripe.
	start, end, key string
	// scan needs no Region. A watch goes on after its At.
	scan  route.Scan
	terms []kv.Sieve
	// count is the rows had so far, a counter's stripes, or 1 if a watch has had only part of the revision after At.
	count int64
	txn   []byte
}

func (e *errand) encode() []byte {
	b := kv.AppendUint(nil, e.kind)
	for _, text := range e.texts() {
		b = kv.AppendBytes(b, *text)
	}
	for _, flag := range e.flags() {
		b = kv.AppendBool(b, *flag)
	}
	b = kv.AppendCount(kv.AppendInt(kv.AppendInt(kv.AppendUint(b, e.scan.At), e.scan.Limit), e.count), len(e.terms))
	for _, term := range e.terms {
		b = kv.AppendBytes(kv.AppendBytes(b, term.Low), term.High)
	}
	return kv.AppendBytes(b, e.txn)
}

func (e *errand) texts() []*string {
	return []*string{&e.keyspace, &e.index, &e.start, &e.end, &e.key, &e.scan.Prefix, &e.scan.Delimiter}
}

func (e *errand) flags() []*bool {
	return []*bool{&e.scan.Reverse, &e.scan.KeysOnly, &e.scan.Stamped, &e.scan.Expiries}
}

// maxTerms is more than any query has.
const maxTerms = 16

// openErrand reads an errand that shares the request's memory.
func openErrand(request *kv.Request) (*errand, error) {
	d := kv.NewDecoder(request.Value)
	e := &errand{kind: errandKind(d.Uint())}
	for _, text := range e.texts() {
		*text = d.Text()
	}
	for _, flag := range e.flags() {
		*flag = d.Bool()
	}
	e.scan.At, e.scan.Limit, e.count = kv.Revision(d.Uint()), d.Int(), d.Int()
	terms := d.Count()
	for range min(terms, maxTerms) {
		e.terms = append(e.terms, kv.Sieve{Low: d.Text(), High: d.Text()})
	}
	if e.txn = d.Bytes(); d.Finish() != nil || terms > maxTerms || e.kind < scanErrand || e.kind > stripeErrand || e.kind.op() != request.Op {
		return nil, errMalformedErrand
	}
	return e, nil
}

var errMalformedErrand = kv.Errorf(kv.Invalid, "the request is malformed")

// part returns a reply to an OpFetch, to whose Value rows or changes are to be added. Its note
// is a page's fan-out, or for a watch 1 if the last change has More.
func part(revision kv.Revision, note int) kv.Reply {
	return kv.Reply{Revision: revision, Value: kv.AppendInt(nil, note)}
}

func openPart(reply *kv.Reply) (note int, body []byte) {
	d := kv.NewDecoder(reply.Value)
	note = int(d.Int())
	return note, reply.Value[min(len(kv.AppendInt(nil, note)), len(reply.Value)):]
}
