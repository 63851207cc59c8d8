package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rangekv/rangekv/kv"
)

const (
	// maxTxnText fits the largest transaction in base64, with room for its punctuation.
	maxTxnText = 3 * kv.MaxTxnBytes
	txnShape   = `a transaction is {"if":[{"key":"a","absent":true}],"then":[{"op":"put","key":"a","value":"b"}]}`
)

// CheckTxnText refuses n bytes of a transaction's JSON, if they break the limit.
func CheckTxnText(n int64) error {
	if n > maxTxnText {
		return kv.Errorf(kv.TooLarge, "the transaction's JSON is over the limit of %d bytes (48 MiB)", maxTxnText)
	}
	return nil
}

// ReadTxn reads a transaction, and returns its conditions and then its operations.
func ReadTxn(r io.Reader) (operations []kv.Operation, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxTxnText+1))
	switch {
	case err != nil:
		return nil, kv.Errorf(kv.Invalid, "the transaction could not be read whole: %v", err)
	case len(text) > maxTxnText:
		return nil, CheckTxnText(int64(len(text)))
	case !utf8.Valid(text):
		return nil, kv.Errorf(kv.Invalid, "the transaction is not UTF-8: put other bytes in key_base64 and value_base64")
	case !json.Valid(text):
		return nil, kv.Errorf(kv.Invalid, "bad JSON (%v): %s", json.Unmarshal(text, new(any)), txnShape)
	}
	top := objectOf(gjson.ParseBytes(text))
	conditions, steps := top.list("if"), top.list("then")
	if err := top.finish(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, txnShape)
	}
	if err := kv.CheckTxnSize(0, len(conditions)+len(steps)); err != nil {
		return nil, err
	}
	for i, item := range slices.Concat(conditions, steps) {
		o, kind, parse := objectOf(item), "condition", (*object).condition
		if i >= len(conditions) {
			i, kind, parse = i-len(conditions), "operation", (*object).operation
		}
		op := parse(o)
		op.Keyspace = o.text("keyspace")
		if err := o.finish(); err != nil {
			return nil, fmt.Errorf("%s %d: %w", kind, i+1, err)
		}
		operations = append(operations, op)
	}
	return operations, nil
}

func (o *object) condition() (op kv.Operation) {
	op.Op, op.Key = kv.OpCheck, string(o.needed("key"))
	revision, given := o.take("revision")
	switch absent, present := o.flag("absent"), o.flag("present"); {
	case given && !absent && !present:
		n, err := strconv.ParseUint(revision.Str, 10, 64)
		if op.Flags, op.Revision = kv.IfRevision, kv.Revision(n); err != nil {
			o.refuse(`"revision" must be a number in quotes, not %.40q`, revision.Raw)
		}
	case !given && absent && !present:
		op.Flags = kv.IfRevision
	case !given && present && !absent:
		op.Flags = kv.IfPresent
	default:
		o.refuse(`give one of "revision", "absent":true and "present":true`)
	}
	return op
}

func (o *object) operation() (op kv.Operation) {
	switch name := o.text("op"); name {
	case "get":
		op.Op = kv.OpGet
	case "delete":
		op.Op = kv.OpDelete
	case "put":
		op.Op, op.Value = kv.OpPut, o.needed("value")
		if text, given := o.take("ttl"); given {
			ttl, err := kv.ParseTTL(text.String())
			op.Delta, o.err = int64(ttl), cmp.Or(o.err, err)
		}
	case "incr":
		op.Op, op.Delta = kv.OpIncr, 1
		if by, given := o.take("by"); given {
			var err error
			if op.Delta, err = strconv.ParseInt(strings.Trim(by.Raw, `"`), 10, 64); err != nil {
				o.refuse(`"by" must be a whole number that fits in 64 bits, not %.40q`, by.Raw)
			}
		}
	case "delete_span":
		op.Op, op.Keys = kv.OpErase, kv.Selection{Prefix: string(o.bytes("prefix").data), Start: string(o.bytes("start").data), End: string(o.bytes("end").data)}
		if !o.flag("unbounded") {
			o.err = cmp.Or(o.err, op.Keys.CheckBounded(`add "unbounded":true`))
		}
		return op
	default:
		o.refuse(`"op" is %.40q: the choices are put, delete, incr, get and delete_span`, name)
	}
	op.Key = string(o.needed("key"))
	return op
}

// AppendResults appends the answer to a transaction, given a row for each operation but the conditions.
func AppendResults(b []byte, operations []kv.Operation, revision kv.Revision, rows []kv.Row) []byte {
	b = fmt.Appendf(b, `{"revision":"%d","results":[`, revision)
	for i, op := range operations[len(operations)-len(rows):] {
		if i > 0 {
			b = append(b, ',')
		}
		switch {
		case op.Op != kv.OpGet && op.Op != kv.OpIncr:
			b = append(b, "{}"...)
		case rows[i].Revision == 0:
			b = append(AppendField(append(b, '{'), "key", []byte(op.Key)), `,"absent":true}`...)
		default:
			b = Append(b, rows[i], false)
		}
	}
	return append(b, "]}"...)
}
