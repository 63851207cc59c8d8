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
type KeyspaceID uint32

// The keyspaces that every cluster has.
const (
	SystemKeyspace  KeyspaceID = 0
	DefaultKeyspace KeyspaceID = 1

	SystemKeyspaceName  = "system"
	DefaultKeyspaceName = "default"
)

const keyspacePrefixBytes = 4

// Key returns the stored form of a user's key.
func (id KeyspaceID) Key(userKey string) string {
	var prefix [keyspacePrefixBytes]byte
	binary.BigEndian.PutUint32(prefix[:], uint32(id))
	return string(prefix[:]) + userKey
}

// Span returns the stored form of a user's span, in which an empty bound is open.
func (id KeyspaceID) Span(start, end string) Span {
	if end == "" {
		return Span{Start: id.Key(start), End: (id + 1).Key("")}
	}
	return Span{Start: id.Key(start), End: id.Key(end)}
}

// KeyspaceOf returns the keyspace of a stored key.
func KeyspaceOf(key string) KeyspaceID {
	return KeyspaceID(binary.BigEndian.Uint32([]byte(key[:keyspacePrefixBytes])))
}

// Prefixed returns the keys that begin with a stored key.
func Prefixed(key string) Span {
	return KeyspaceOf(key).Span(UserKey(key), PrefixEnd(UserKey(key)))
}

// UserKey undoes KeyspaceID.Key. Either end of a keyspace gives "".
func UserKey(key string) string { return key[keyspacePrefixBytes:] }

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
	return fmt.Sprintf("%d/[%q,%q)", KeyspaceOf(s.Start), UserKey(s.Start), UserKey(s.End))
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
