package rangestore

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/rangekv/rangekv/kv"
)

// Bucket is a period of about 4 seconds. History is filed under the bucket in
// which it was replaced, so that it stays out of the way of the newest
// versions, and goes with a few range deletions.
type Bucket uint32

const bucketShift = 32

// BucketOf returns the bucket of a revision.
func BucketOf(r kv.Revision) Bucket { return Bucket(r >> bucketShift) }

// Start returns the first revision of the bucket.
func (b Bucket) Start() kv.Revision { return kv.Revision(b) << bucketShift }

// A shelf is the start of an engine key, under which graves or history are in
// the order of users' keys. A bucket has one shelf of graves. It has a shelf of
// history for each large checkpoint, whose table then overlaps no other and is
// never rewritten. Replicas have the same history on different shelves.
const (
	bucketPrefixBytes = 5
	historyShelfBytes = bucketPrefixBytes + 4
)

func bucketPrefix(b []byte, space byte, bucket Bucket) []byte {
	return binary.BigEndian.AppendUint32(append(b, space), uint32(bucket))
}

func graveKey(b []byte, bucket Bucket, key string) []byte {
	return append(bucketPrefix(b, graveSpace, bucket), key...)
}

func historyShelf(bucket Bucket, number uint32) []byte {
	return binary.BigEndian.AppendUint32(bucketPrefix(nil, historySpace, bucket), number)
}

// shelved returns a grave's key, or what all history keys of one key on a shelf begin with.
func shelved(b, shelf []byte, key string) []byte {
	if b = append(b, shelf...); shelf[0] == graveSpace {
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

func historyKey(b, shelf []byte, key string, replacedAt kv.Revision) []byte {
	return binary.BigEndian.AppendUint64(shelved(b, shelf, key), uint64(replacedAt))
}

// hasGravesOf reports whether a part that lies on one shelf could hold graves of a span.
func (b bounds) hasGravesOf(span kv.Span) bool {
	return b.low[0] == graveSpace && span.Overlaps(kv.Span{Start: string(b.low[bucketPrefixBytes:]), End: string(b.high[bucketPrefixBytes:])})
}

// shelves yields those of a space that hold anything, from one bucket up to but excluding another.
func (v *View) shelves(space byte, from, before Bucket) iter.Seq[[]byte] {
	length := bucketPrefixBytes
	if space == historySpace {
		length = historyShelfBytes
	}
	return func(yield func([]byte) bool) {
		for rest := (bounds{bucketPrefix(nil, space, from), bucketPrefix(nil, space, before)}); bytes.Compare(rest.low, rest.high) < 0; {
			it := v.first(rest)
			if it == nil {
				return
			}
			shelf := bytes.Clone(it.Key()[:length])
			if rest.low = []byte(kv.PrefixEnd(string(shelf))); !yield(shelf) {
				return
			}
		}
	}
}

// aged returns the parts of a space that hold something of span, from before a bucket.
func (v *View) aged(space byte, span kv.Span, before Bucket) (parts []bounds) {
	for shelf := range v.shelves(space, 0, before) {
		if part := (bounds{shelved(nil, shelf, span.Start), shelved(nil, shelf, span.End)}); v.first(part) != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// rewind goes back from a version to the one that was current at a revision, and keeps its lock.
func (v *View) rewind(key string, version Version, at kv.Revision) Version {
	if at == 0 || version.Revision <= at {
		return version
	}
	older := v.search(key, version, at)
	older.Lock = version.Lock
	return older
}

// search looks from both ends: forward from the revision, which at once finds a
// key that is written often, and back through the buckets in which the key was
// written, which soon finds one that is not.
func (v *View) search(key string, version Version, at kv.Revision) Version {
	for ahead := BucketOf(at); version.Revision > at; ahead++ {
		bucket := BucketOf(version.Revision)
		if ahead < bucket {
			if older := v.firstReplaced(key, ahead, at); older.Revision > at {
				return Version{} // it replaced nothing
			} else if older.Revision != 0 {
				return older
			}
		}
		if version = v.firstReplaced(key, bucket, at); version.Revision > at && version.Revision >= bucket.Start() {
			return Version{}
		}
	}
	return version
}

// firstReplaced returns the first version of a key that was replaced in a bucket and after a revision, if any was.
func (v *View) firstReplaced(key string, bucket Bucket, after kv.Revision) (version Version) {
	before := (bucket + 1).Start()
	for shelf := range v.shelves(historySpace, bucket, bucket+1) {
		v.key, v.high = historyKey(v.key[:0], shelf, key, after+1), historyKey(v.high[:0], shelf, key, before)
		if it := v.first(bounds{v.key, v.high}); it != nil {
			v.past = append(v.past[:0], v.value(it)...)
			version, before = decodeVersion(v.past), kv.Revision(binary.BigEndian.Uint64(it.Key()[len(v.key)-8:]))
			if version.Revision <= after {
				break // it was current then, so no other can come first
			}
		}
	}
	return version
}
