package gateway

import (
	"cmp"
	"context"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

func (s *kvService) Txn(ctx context.Context, in *rangekvv1.TxnRequest) (*rangekvv1.TxnResponse, error) {
	at, err := momentOf("at", in.GetAt(), in.GetAtTime())
	if err = cmp.Or(checkKnownFields(in), err, kv.CheckTxnSize(0, len(in.GetChecks())+len(in.GetOperations()))); err != nil {
		return nil, grpcError(err)
	}
	var operations []kv.Operation
	for _, check := range in.GetChecks() {
		var condition kv.Request
		err := applyCondition(check.GetCondition(), &condition)
		operations = append(operations, keyed(check, kv.Step{Op: kv.OpCheck, Flags: condition.Flags, Revision: condition.Revision}, false, err))
	}
	for _, message := range in.GetOperations() {
		op := operationOf(message)
		op.Fault = cmp.Or(checkKnownFields(message), op.Fault)
		operations = append(operations, op)
	}
	outcome, err := s.cluster.in(ctx).Apply(access.Batch{Keyspace: in.GetKeyspace(), Operations: operations, Once: in.GetIdempotencyKey(), At: at})
	if err != nil {
		return nil, grpcError(err)
	}
	response := &rangekvv1.TxnResponse{Revision: uint64(outcome.Revision)}
	for _, row := range outcome.Rows {
		response.Results = append(response.Results, recordOf(row))
	}
	return response, nil
}

func operationOf(message *rangekvv1.Operation) kv.Operation {
	switch in := message.GetKind().(type) {
	case *rangekvv1.Operation_Get:
		return keyed(in.Get, kv.Step{Op: kv.OpGet}, in.Get.GetAt() != 0 || in.Get.GetAtTime() != "", nil)
	case *rangekvv1.Operation_Put:
		ttl, err := ttlOf(in.Put)
		return keyed(in.Put, kv.Step{Op: kv.OpPut, Value: in.Put.GetValue(), Delta: ttl}, in.Put.GetCondition() != nil, err)
	case *rangekvv1.Operation_Delete:
		return keyed(in.Delete, kv.Step{Op: kv.OpDelete}, in.Delete.GetCondition() != nil, nil)
	case *rangekvv1.Operation_Incr:
		return keyed(in.Incr, kv.Step{Op: kv.OpIncr, Delta: deltaOf(in.Incr)}, false, nil)
	case *rangekvv1.Operation_DeleteSpan:
		keys := selectionOf(in.DeleteSpan)
		op := kv.Operation{Op: kv.OpErase, Keyspace: keys.keyspace, Keys: keys.Selection, Fault: checkKnownFields(in.DeleteSpan)}
		if !in.DeleteSpan.GetUnbounded() {
			op.Fault = cmp.Or(op.Fault, keys.CheckBounded("set unbounded"))
		}
		return op
	default:
		return kv.Operation{Fault: kv.Errorf(kv.Invalid, "it is of no kind")}
	}
}

// keyed returns the operation on a message's key. Standalone says that the message has a field that only a plain call heeds.
func keyed(in keyedMessage, step kv.Step, standalone bool, fault error) kv.Operation {
	if standalone || onceOf(in) != "" {
		fault = kv.Errorf(kv.Invalid, "within a transaction it takes no condition, idempotency key or revision to read at: give those to the transaction")
	}
	step.Key = string(in.GetKey())
	return kv.Operation{Step: step, Keyspace: in.GetKeyspace(), Fault: cmp.Or(checkKnownFields(in), fault)}
}
