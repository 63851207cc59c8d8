package kv

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
)

// Revision orders writes. It is cluster time in Unix nanoseconds, or the last
// revision plus one if that is greater. Zero is no revision.
type Revision uint64

// KeyspaceID is the prefix of a keyspace's stored keys. It is never reused.
// Its first byte is its Class, so that a stored key can be taken apart with no catalog.
type KeyspaceID uint32

// Class says what a keyspace holds, and how its keys are stored.
type Class uint8

// The classes. Users' keys sort first, so one of them is always a transaction's home.
const (
	// Ordered keys follow the ID as they are.
	Ordered Class = iota
	// Hashed keys follow the ID and the number of their partition.
	Hashed
	// Striping is like Hashed. Each partition has one stripe of another keyspace's counters.
	Striping
	// GlobalIndex has the entries of one index.
	GlobalIndex
	// LocalIndex has the entries that ranges keep beside their keys. No range has it as its span.
	LocalIndex
)

// The keyspaces that every cluster has.
const (
	SystemKeyspace  KeyspaceID = 0
	DefaultKeyspace KeyspaceID = 1

	SystemKeyspaceName  = "system"
	DefaultKeyspaceName = "default"
)

const (
	keyspacePrefixBytes  = 4
	partitionPrefixBytes = keyspacePrefixBytes + 2
	classShift           = 24
	// MaxKeyspaces bounds the keyspaces and indexes that a cluster ever creates.
	MaxKeyspaces = 1<<classShift - 2
)

// ID returns the ID of the class with a serial number.
func (c Class) ID(serial uint32) KeyspaceID { return KeyspaceID(c)<<classShift | KeyspaceID(serial) }

// Partitioned reports whether the class's keys have a partition.
func (c Class) Partitioned() bool { return c == Hashed || c == Striping }

// Class returns the keyspace's.
func (id KeyspaceID) Class() Class { return Class(id >> classShift) }

// Serial returns the ID without its class.
func (id KeyspaceID) Serial() uint32 { return uint32(id) & (1<<classShift - 1) }

// Key returns the stored key that has some bytes after the ID. Only in an
// Ordered keyspace are those just the user's key.
func (id KeyspaceID) Key(rest string) string {
	var prefix [keyspacePrefixBytes]byte
	binary.BigEndian.PutUint32(prefix[:], uint32(id))
	return string(prefix[:]) + rest
}

// Span is Key, for bounds. An empty one is open.
func (id KeyspaceID) Span(start, end string) Span {
	if end == "" {
		return Span{Start: id.Key(start), End: (id + 1).Key("")}
	}
	return Span{Start: id.Key(start), End: id.Key(end)}
}

// PartitionKey returns the stored form of a user's key in a partition. With no key it is where the partition starts.
func (id KeyspaceID) PartitionKey(partition int, userKey string) string {
	var prefix [partitionPrefixBytes]byte
	binary.BigEndian.PutUint32(prefix[:], uint32(id))
	binary.BigEndian.PutUint16(prefix[keyspacePrefixBytes:], uint16(partition))
	return string(prefix[:]) + userKey
}

// PartitionSpan returns the stored form of a user's span in a partition. An empty bound is open.
func (id KeyspaceID) PartitionSpan(partition int, start, end string) Span {
	if end == "" {
		return Span{Start: id.PartitionKey(partition, start), End: id.PartitionKey(partition+1, "")}
	}
	return Span{Start: id.PartitionKey(partition, start), End: id.PartitionKey(partition, end)}
}

// KeyspaceOf returns the keyspace of a stored key.
func KeyspaceOf(key string) KeyspaceID {
	return KeyspaceID(binary.BigEndian.Uint32([]byte(key[:keyspacePrefixBytes])))
}

// PartitionOf returns the partition of a stored key. It is zero at either end of a keyspace, and in one that has none.
func PartitionOf(key string) int {
	if PrefixBytes(key) < partitionPrefixBytes {
		return 0
	}
	return int(binary.BigEndian.Uint16([]byte(key[keyspacePrefixBytes:partitionPrefixBytes])))
}

// PrefixBytes returns how much of a stored key comes before the user's.
func PrefixBytes[T string | []byte](key T) int {
	if len(key) >= partitionPrefixBytes && Class(key[0]).Partitioned() {
		return partitionPrefixBytes
	}
	return min(len(key), keyspacePrefixBytes)
}

// UserKey returns the user's part of a stored key. Either end of a keyspace or a partition gives "".
func UserKey(key string) string { return key[PrefixBytes(key):] }

// Prefixed returns the keys that begin with a stored key.
func Prefixed(key string) Span {
	id, userKey := KeyspaceOf(key), UserKey(key)
	if PrefixBytes(key) == partitionPrefixBytes {
		return id.PartitionSpan(PartitionOf(key), userKey, PrefixEnd(userKey))
	}
	return id.Span(userKey, PrefixEnd(userKey))
}

// PrefixEnd returns the first user key after all those with the prefix, or ""
// if there is none.
func PrefixEnd(prefix string) string {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return prefix[:i] + string([]byte{prefix[i] + 1})
		}
	}
	return ""
}

// Span is the stored keys from Start up to but excluding End. Neither bound is open.
type Span struct {
	Start, End string
}

// Empty reports whether the span holds no key.
func (s Span) Empty() bool { return s.Start >= s.End }

// Contains reports whether the span holds key.
func (s Span) Contains(key string) bool { return s.Start <= key && key < s.End }

// Overlaps reports whether the spans share a key.
func (s Span) Overlaps(o Span) bool { return !s.Intersect(o).Empty() }

// Intersect returns the keys that are in both spans.
func (s Span) Intersect(o Span) Span {
	return Span{Start: max(s.Start, o.Start), End: min(s.End, o.End)}
}

// Holds reports whether the point lies in the span.
func (s Span) Holds(p Point) bool {
	if p.Below {
		return s.Start < p.Key && p.Key <= s.End
	}
	return s.Contains(p.Key)
}

// Single reports whether the span can hold only one key.
func (s Span) Single() bool {
	return len(s.End) == len(s.Start)+1 && s.End[len(s.Start)] == 0 && s.End[:len(s.Start)] == s.Start
}

func (s Span) String() string {
	if !s.wellFormed() {
		return fmt.Sprintf("[%q,%q)", s.Start, s.End)
	}
	return fmt.Sprintf("%d/[%q,%q)", KeyspaceOf(s.Start).Serial(), s.Start[keyspacePrefixBytes:], s.End[keyspacePrefixBytes:])
}

// MarshalJSON encodes the span as a pair of Keys.
func (s Span) MarshalJSON() ([]byte, error) { return json.Marshal([2]Key{Key(s.Start), Key(s.End)}) }

// UnmarshalJSON undoes MarshalJSON.
func (s *Span) UnmarshalJSON(data []byte) error {
	var bounds [2]Key
	if err := json.Unmarshal(data, &bounds); err != nil {
		return err
	}
	*s = Span{Start: string(bounds[0]), End: string(bounds[1])}
	if !s.wellFormed() {
		return errMalformed
	}
	return nil
}

func (s Span) wellFormed() bool {
	return len(s.Start) >= keyspacePrefixBytes && len(s.End) >= keyspacePrefixBytes
}

// Key is a stored key in a JSON body, where it is encoded as bytes, since a
// JSON string holds only UTF-8.
type Key string

// MarshalJSON encodes the key in base64.
func (k Key) MarshalJSON() ([]byte, error) { return json.Marshal([]byte(k)) }

// UnmarshalJSON undoes MarshalJSON.
func (k *Key) UnmarshalJSON(data []byte) error {
	var b []byte
	err := json.Unmarshal(data, &b)
	*k = Key(b)
	return err
}

// Point is a place in the key order: a key or, with Below, the place just
// before it, which is where a reverse scan that ends at the key begins.
type Point struct {
	Key   string
	Below bool
}
