package rangestore

import (
	"encoding/binary"

	"github.com/rangekv/rangekv/kv"
)

// The first byte of an engine key says what it holds.
const (
	nodeSpace      = 'a' // name: a record of this node's own
	catchUpSpace   = 'c' // range, index: an entry's effects on the child of a placed split
	rowSpace       = 'd' // key: the newest version
	graveSpace     = 'g' // bucket, key: a delete marker was written then
	historySpace   = 'h' // bucket, escaped key, revision: the version that this revision replaced
	logSpace       = 'l' // range, index: a Raft entry
	shadowSpace    = 'p' // range: a child that is being placed here
	retrySpace     = 'r' // range, client, revision: results that may be asked for again
	stateSpace     = 's' // range: its replicated state
	truncatedSpace = 't' // range: the entry before the first in its log
	voteSpace      = 'v' // range: its Raft hard state
	tombstoneSpace = 'x' // range: the highest replica ID that may never be here again
)

// Bucket is a period of about 4 seconds. History is filed under the bucket in
// which it was replaced, so that it is written in roughly key order, stays out
// of the way of the newest versions, and goes with one range deletion.
type Bucket uint32

const bucketShift = 32

// BucketOf returns the bucket of a revision.
func BucketOf(r kv.Revision) Bucket { return Bucket(r >> bucketShift) }

// Start returns the first revision of the bucket.
func (b Bucket) Start() kv.Revision { return kv.Revision(b) << bucketShift }

// bounds are engine keys, from low up to but excluding high.
type bounds struct{ low, high []byte }

func wholeSpace(space byte) bounds { return bounds{[]byte{space}, []byte{space + 1}} }

func rowKey(b []byte, key string) []byte { return append(append(b, rowSpace), key...) }

func rowBounds(span kv.Span) bounds { return bounds{rowKey(nil, span.Start), rowKey(nil, span.End)} }

const bucketPrefixBytes = 5

func bucketPrefix(b []byte, space byte, bucket Bucket) []byte {
	return binary.BigEndian.AppendUint32(append(b, space), uint32(bucket))
}

// agedKey returns a grave's key, or what all history keys of one key and bucket begin with.
func agedKey(b []byte, space byte, bucket Bucket, key string) []byte {
	b = bucketPrefix(b, space, bucket)
	if space == graveSpace {
		return append(b, key...)
	}
	// The escape keeps keys in order although a revision follows them.
	for i := range len(key) {
		if b = append(b, key[i]); key[i] == 0 {
			b = append(b, 0xff)
		}
	}
	return append(b, 0, 1)
}

func agedBounds(space byte, bucket Bucket, span kv.Span) bounds {
	return bounds{agedKey(nil, space, bucket, span.Start), agedKey(nil, space, bucket, span.End)}
}

func historyKey(b []byte, bucket Bucket, key string, replacedAt kv.Revision) []byte {
	return binary.BigEndian.AppendUint64(agedKey(b, historySpace, bucket, key), uint64(replacedAt))
}

const rangePrefixBytes = 9

func rangeKey(b []byte, space byte, id kv.RangeID) []byte {
	return binary.BigEndian.AppendUint64(append(b, space), uint64(id))
}

func rangeOf(key []byte) kv.RangeID { return kv.RangeID(binary.BigEndian.Uint64(key[1:])) }

func rangeBounds(space byte, id kv.RangeID) bounds {
	return bounds{rangeKey(nil, space, id), rangeKey(nil, space, id+1)}
}

func indexedKey(b []byte, space byte, id kv.RangeID, index uint64) []byte {
	return binary.BigEndian.AppendUint64(rangeKey(b, space, id), index)
}

func logKey(b []byte, id kv.RangeID, index uint64) []byte { return indexedKey(b, logSpace, id, index) }

func retryKey(b []byte, id kv.RangeID, client kv.ClientID, revision kv.Revision) []byte {
	b = binary.BigEndian.AppendUint64(rangeKey(b, retrySpace, id), uint64(client))
	return binary.BigEndian.AppendUint64(b, uint64(revision))
}

// Version is one state of a key. The zero value is a key that never existed.
type Version struct {
	Revision kv.Revision
	// Deleted marks a key that is gone but whose history is not.
	Deleted bool
	Value   []byte
}

// Live reports whether the key exists.
func (v Version) Live() bool { return v.Revision != 0 && !v.Deleted }

const versionHeaderBytes = 9

func (v Version) size() int { return versionHeaderBytes + len(v.Value) }

func (v Version) encodeTo(b []byte) {
	binary.BigEndian.PutUint64(b, uint64(v.Revision))
	if b[8] = 0; v.Deleted {
		b[8] = 1
	}
	copy(b[versionHeaderBytes:], v.Value)
}

func decodeVersion(b []byte) Version {
	return Version{Revision: kv.Revision(binary.BigEndian.Uint64(b)), Deleted: b[8] == 1, Value: b[versionHeaderBytes:]}
}
