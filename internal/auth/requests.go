package auth

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	"github.com/rangekv/rangekv/kv"
)

// Vet refuses a request that the pass may not send on a client's stream. An operation
// that is not named here is only for nodes. The catalog may be nil.
//
// A token with limits sends ranges only gets and plain writes, which a range refuses if
// they need more than themselves. Its node does the rest for it, as OpFetch and OpCommit.
func (p *Pass) Vet(r *kv.Request, catalog *kv.Catalog) error {
	grant := p.Limits()
	switch r.Op {
	case kv.OpPing, kv.OpNow, kv.OpTopology, kv.OpOverview, kv.OpFetch, kv.OpCommit:
		return nil
	case kv.OpPin:
		pin, err := kv.ParseJSON[kv.Pin](r.Value)
		r.Key, r.End, r.Value = "", "", kv.JSON(p.Confine(pin)) // a redirect would say which range has the key
		return err
	case kv.OpGet, kv.OpPut, kv.OpDelete, kv.OpIncr, kv.OpLocate, kv.OpLookup:
		if grant == nil {
			return nil
		}
		if r.Op.IsWrite() {
			r.Origin.Client = kv.ClientID(p.own(uint64(r.Origin.Client)))
		}
		return vetPoint(grant, r, catalog)
	case kv.OpCreateKeyspace, kv.OpDropKeyspace:
		return vetSchema(grant, r, func(spec kv.KeyspaceSpec) (string, bool) { return spec.Name, spec.Restoring != "" })
	case kv.OpAlterKeyspace:
		return vetSchema(grant, r, func(change kv.KeyspaceChange) (string, bool) {
			return change.Name, change.Restoring != nil && *change.Restoring != ""
		})
	case kv.OpCreateIndex, kv.OpDropIndex:
		return vetSchema(grant, r, func(spec kv.IndexSpec) (string, bool) { return spec.Keyspace, false })
	case kv.OpScan, kv.OpChanges, kv.OpAwait, kv.OpQuery,
		kv.OpTxn, kv.OpPrepare, kv.OpAbort, kv.OpResolve, kv.OpRenew, kv.OpForget, kv.OpVouch, kv.OpAllowStripes,
		kv.OpSplit, kv.OpLead, kv.OpMerge, kv.OpMove, kv.OpCancel, kv.OpChecksum, kv.OpDigest, kv.OpTry,
		kv.OpConfigure, kv.OpDecommission, kv.OpPlace, kv.OpEvents, kv.OpView, kv.OpReplicas, kv.OpSamples, kv.OpActivity,
		kv.OpInit, kv.OpCreateToken, kv.OpRevokeToken:
		return p.CheckWhole(kv.Administer)
	default:
		return kv.Errorf(kv.Forbidden, "permission denied: operation %d is only for nodes", r.Op)
	}
}

// CheckWhole refuses a pass that lacks a right over the whole cluster.
func (p *Pass) CheckWhole(right kv.Right) error {
	if p.Right.Includes(right) && p.Keyspace == "" {
		return nil
	}
	return p.Lacks(right)
}

// Confine returns a pin as the pass may have it: its own, and within its limits. With no pass, that is as it was.
func (p *Pass) Confine(pin kv.Pin) kv.Pin {
	if p != nil {
		pin.ID, pin.Limited = p.own(pin.ID), p.Limits() != nil
	}
	return pin
}

// own maps an ID that the caller chose to one that no other token can name, so that
// it cannot release another's pin, or answer for another's write.
func (p *Pass) own(id uint64) uint64 {
	var input [2*sha256.Size + 8]byte
	binary.BigEndian.PutUint64(input[copy(input[:2*sha256.Size], p.Hash):], id)
	sum := sha256.Sum256(input[:])
	return binary.BigEndian.Uint64(sum[:]) | 1
}

const pointFlags = kv.IfRevision | kv.IfPresent | kv.KeysOnly | kv.Forward | kv.AnyReplica

func vetPoint(grant *kv.Grant, r *kv.Request, catalog *kv.Catalog) error {
	if len(r.Key) < len(kv.SystemKeyspace.Key("")) || r.Flags&^pointFlags != 0 || r.End != "" && r.End != r.Key {
		return grant.Refuse("send a request of that form")
	}
	id, userKey := kv.KeyspaceOf(r.Key), kv.UserKey(r.Key)
	keyspace := ownerOf(id, catalog)
	switch err := grant.CheckKey(r.Op.Right(), userKey); {
	case id == kv.SystemKeyspace:
		return grant.Lacks(kv.Administer)
	case err != nil:
		return err
	case keyspace == nil && r.Op == kv.OpLookup:
		return nil // the directory knows whether it is new or gone, and Narrow hides its ranges
	case keyspace == nil:
		return kv.Errorf(kv.Unavailable, "the node has not heard of the keyspace")
	case keyspace.Dropped:
		return kv.Errorf(kv.NoKeyspace, "the keyspace has been dropped")
	case keyspace.Hidden() || !grant.Reaches(keyspace.Name):
		return grant.Refuse("use that keyspace")
	case keyspace.ID == id && r.Key != keyspace.Key(userKey):
		return grant.Refuse("use a key outside its partition")
	case keyspace.ID != id && (kv.PrefixBytes(r.Key) != len(id.PartitionKey(0, "")) || r.Op.IsWrite() && (r.Op != kv.OpIncr || r.Flags&kv.IfPresent == 0)):
		return grant.Refuse("do more to a counter's stripe than read it or add to it")
	}
	return nil
}

// ownerOf returns the keyspace with an ID or, for one of stripes, that of their counters. It may be nil.
func ownerOf(id kv.KeyspaceID, catalog *kv.Catalog) *kv.Keyspace {
	if catalog == nil {
		return nil
	}
	keyspace := catalog.Keyspace(id)
	if keyspace != nil && id.Class() == kv.Striping {
		return catalog.Keyspace(keyspace.Parent)
	}
	return keyspace
}

// vetSchema lets an admin of a whole keyspace shape it, but not mark it as being restored, which stops the whole cluster's backups.
func vetSchema[Body any](grant *kv.Grant, r *kv.Request, read func(Body) (keyspace string, restores bool)) error {
	if grant != nil && (grant.Right != kv.Administer || grant.Partial()) {
		return grant.Refuse("administer a keyspace")
	}
	body, err := kv.ParseJSON[Body](r.Value)
	keyspace, restores := read(body)
	if grant != nil && restores {
		return grant.Lacks(kv.Administer)
	}
	return cmp.Or(err, grant.CheckKeyspace(keyspace))
}
