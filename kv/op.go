package kv

// Op is the kind of a request. Writes are stored in Raft logs, so values never change.
type Op uint8

// Operations that a range's leader serves. Key selects the range.
const (
	OpGet Op = 1 + iota
	OpScan
	OpPut
	OpDelete
	OpIncr
	// OpSplit makes Key a boundary and, if Node is set, gives the part from Key
	// on a replica there. Like OpMerge and OpMove it takes an optional Order,
	// and returns when the change is done or, after a moment, with Number set
	// and a ReplicaStatus. The caller then asks again, with Limit set.
	OpSplit
	// OpLead hands the range's leadership to Node. It takes an optional Order.
	OpLead
	// OpChecksum has each replica digest its data at one log index, which the
	// reply's Number gives.
	OpChecksum
	// OpLocate returns the range's route.
	OpLocate
	// OpMerge has the range take in its right neighbour, if it ends at End.
	OpMerge
	// OpMove carries out the Order's Move.
	OpMove
	// OpCancel rolls back the range's change, if that is still possible.
	OpCancel
	// OpFreeze and OpThaw come from the range's left neighbour, during a merge.
	OpFreeze
	OpThaw
	// OpReadIndex comes from a follower with Limit gets of Key to serve. It
	// returns, in Revision, the log index that the follower must first apply.
	OpReadIndex

	// The next six take a Txn whose steps lie from Key up to End, and fail with
	// Straddles if the range ends before that. A step that fails is in Number.
	//
	// OpTxn commits the steps, and with them any locks that the Txn has elsewhere.
	OpTxn
	// OpPrepare locks the steps, and returns in Number the bytes that gets read.
	OpPrepare
	// OpAbort, at a Txn's Home, returns the revision at which it committed, or else ensures that it never does.
	OpAbort
	// OpResolve writes what a Txn has locked, at Revision, or with none drops it.
	OpResolve
	// OpRenew says that a Txn which holds only guards is alive.
	OpRenew
	// OpForget, at a Txn's Home, drops its decision.
	OpForget

	// OpChanges returns the Changes of a span that are After one revision and up
	// to Revision. The reply says how far it got in both.
	OpChanges
	// OpAwait returns once a span may have changed After a revision, or in a second. If the
	// reply has a Revision, it is that of an OpChanges. With KeysOnly it never has.
	OpAwait
	// OpQuery is a Branch over the entries of the local index Delta, on the Field in
	// Value. The key of each row that it returns is a term and then the user's key.
	OpQuery
	// OpSchema gives the range the Schema in Value, unless it has a later one. Resume
	// is the range's end, and Number is 1 until it has done all that this asks of it.
	OpSchema
	// OpVouch says that the coordinator of the Txn, which may have locks at Key, is still at work.
	OpVouch
)

// Operations that are only ever steps of a Txn, as OpGet and the plain writes may be.
const (
	// OpCheck is a condition on a key.
	OpCheck Op = 27 + iota
	// OpUnchanged requires that a key or a span has not changed since Revision.
	OpUnchanged
	// OpErase deletes a span.
	OpErase
	// OpGuard keeps other holders from a key or a span.
	OpGuard
	// OpCover is what Cover returns.
	OpCover
)

// Operations that the system range's leader serves. Bodies are in admin.go.
const (
	// OpLookup returns some of the directory's routes from the request's Point
	// onward and, if there are more, where to Resume.
	OpLookup Op = 32 + iota
	// OpOverview returns an Overview.
	OpOverview
	// OpRegister takes a Node, and returns a Catalog that has it.
	OpRegister
	// OpCreateKeyspace takes a KeyspaceSpec and returns a Keyspace. Number is
	// 1 if it is new.
	OpCreateKeyspace
	// OpConfigure takes a Setting.
	OpConfigure
	// OpPin takes a Pin.
	OpPin
	// OpAllocate returns in Number a range ID that has never been used. If Limit
	// is the bytes of a child of the range at Key, it also returns the Move that
	// places that child.
	OpAllocate
	// OpPublish takes a Publication.
	OpPublish
	// OpReport takes a Report, and returns the []RangeID whose reads are to spread.
	OpReport
	// OpDepart comes from the leaving Node, which holds nothing, and takes nothing
	// until it is answered. Number is 1 if the directory still counts on it.
	OpDepart
	// OpAudit takes a []Holding, and returns those that are obsolete.
	OpAudit
	// OpDecommission takes a Decommission.
	OpDecommission
	// OpEvents returns the latest []Event.
	OpEvents
	// OpView returns the view that the rebalancer plans from.
	OpView
	// OpDropKeyspace takes a KeyspaceSpec, of which only the name counts.
	OpDropKeyspace
	// OpAlterKeyspace takes a KeyspaceChange.
	OpAlterKeyspace
	// OpPlace takes a PlacementChange.
	OpPlace
	// OpCreateIndex takes an IndexSpec. Number is 1 if it is new.
	OpCreateIndex
	// OpDropIndex takes an IndexSpec, of which only the names count.
	OpDropIndex
	// OpTended takes a Tending.
	OpTended
	// OpAllowStripes lets the counters of the keyspace of Key have Limit stripes.
	OpAllowStripes
	// OpCreateToken and OpRevokeToken take a Token, and return in Number a version of the catalog that has the change.
	OpCreateToken
	OpRevokeToken
)

// Operations that one node serves: Node if that is set, or else any.
const (
	// OpPing returns in Number the version of the catalog that the node goes by.
	OpPing Op = 64 + iota
	// OpTopology returns the node's Catalog, the system range's route and a
	// recent revision.
	OpTopology
	// OpNow returns a revision above that of every write finished before the call.
	OpNow
	// OpReplicas returns the node's []ReplicaStatus.
	OpReplicas
	// OpDigest takes a DigestID, and returns the Digest that OpChecksum began,
	// or null while that is being computed.
	OpDigest
	// OpTry takes an encoded OpLocate, and returns in Number the code that the
	// node answers it with.
	OpTry
	// OpSamples returns the []Sampled of the ranges that the node leads.
	OpSamples
	// OpFrozen succeeds if the node's replica of Range is frozen for the merge
	// in Limit, and its left neighbour awaits it.
	OpFrozen
	// OpFeed takes catch-up records for the child Range, and returns its status
	// in Number and its frontier in Revision.
	OpFeed
	// OpInit takes an InitSpec. Number is 1 if it made the cluster.
	OpInit
	// OpProbe takes a Probe and returns a ProbeAnswer.
	OpProbe
	// OpJoin takes a Node, and returns a Catalog that has it.
	OpJoin
	// OpFetch and OpCommit have the node read and write for a client whose token has limits. Package access has their forms.
	OpFetch
	OpCommit
	// OpActivity returns the node's Activity, with the beats that ended after Revision.
	OpActivity
)

// Target says who serves an operation.
type Target uint8

// The targets.
const (
	ToRange Target = iota
	ToSystem
	ToNode
)

// Target returns who serves the operation.
func (op Op) Target() Target {
	switch {
	case op >= OpPing:
		return ToNode
	case op >= OpLookup:
		return ToSystem
	}
	return ToRange
}

// IsPlainWrite reports whether the operation changes one key.
func (op Op) IsPlainWrite() bool { return op == OpPut || op == OpDelete || op == OpIncr }

// IsWrite reports whether the operation is stamped and logged.
func (op Op) IsWrite() bool { return op.IsPlainWrite() || op >= OpTxn && op <= OpForget }

// Settles reports whether the operation ends a transaction that has been begun.
func (op Op) Settles() bool { return op >= OpAbort && op <= OpForget }

// IsRead reports whether the operation reads users' keys.
func (op Op) IsRead() bool { return op == OpGet || op == OpScan || op == OpChanges || op == OpQuery }

// Changes reports whether a caller who gets no answer to the operation is left
// in doubt about something that it can observe.
func (op Op) Changes() bool {
	switch op {
	case OpSplit, OpLead, OpMerge, OpMove, OpCancel, OpCreateKeyspace, OpDropKeyspace, OpConfigure, OpDecommission,
		OpAlterKeyspace, OpPlace, OpCreateIndex, OpDropIndex, OpCreateToken, OpRevokeToken, OpCommit:
		return true
	default:
		return op.IsWrite()
	}
}

// Internal reports whether only nodes may send the operation.
func (op Op) Internal() bool {
	switch op {
	case OpFreeze, OpThaw, OpReadIndex, OpAllocate, OpPublish, OpReport, OpDepart, OpAudit, OpFrozen, OpFeed:
		return true
	default:
		return false
	}
}
