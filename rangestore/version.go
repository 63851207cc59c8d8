package rangestore

import (
	"encoding/binary"

	"github.com/rangekv/rangekv/kv"
)

// Version is one state of a key. The zero value is a key that never existed.
type Version struct {
	Revision kv.Revision
	// Expires, unless zero, is the cluster time after which the key is to be deleted.
	Expires kv.Revision
	// Lock, unless zero, is when a transaction locked the key in order to write
	// it. It is the key's, whichever of its versions was asked for.
	Lock kv.Revision
	// Deleted marks a key that is gone but whose history is not.
	Deleted bool
	// Stripes, unless zero, makes the value part of a counter with that many.
	Stripes uint8
	Value   []byte
}

// Live reports whether the key exists.
func (v Version) Live() bool { return v.Revision != 0 && !v.Deleted }

// Row returns the version as a row of a user's key.
func (v Version) Row(userKey string) kv.Row {
	return kv.Row{Key: userKey, Value: v.Value, Revision: v.Revision, Stripes: v.Stripes}
}

// void reports whether there is nothing to store.
func (v Version) void() bool { return v.Revision == 0 && v.Lock == 0 }

// A version's flags say which fields follow its revision.
const (
	deletedFlag = 1 << iota
	expiresFlag
	lockFlag
	stripesFlag

	versionHeaderBytes = 9
)

func (v Version) flags() (flags byte) {
	for i, set := range [...]bool{v.Deleted, v.Expires != 0, v.Lock != 0, v.Stripes != 0} {
		if set {
			flags |= 1 << i
		}
	}
	return flags
}

func headerBytes(flags byte) int {
	return versionHeaderBytes + 8*int(flags&expiresFlag/expiresFlag+flags&lockFlag/lockFlag) + int(flags&stripesFlag/stripesFlag)
}

func (v Version) size() int { return headerBytes(v.flags()) + len(v.Value) }

// Append encodes the version.
func (v Version) Append(b []byte) []byte {
	b = append(binary.BigEndian.AppendUint64(b, uint64(v.Revision)), v.flags())
	for _, field := range [...]kv.Revision{v.Expires, v.Lock} {
		if field != 0 {
			b = binary.BigEndian.AppendUint64(b, uint64(field))
		}
	}
	if v.Stripes != 0 {
		b = append(b, v.Stripes)
	}
	return append(b, v.Value...)
}

func wellFormed(version []byte) bool {
	return len(version) >= versionHeaderBytes && len(version) >= headerBytes(version[8])
}

// DecodeVersion reads a version that shares the input's memory, unless it is malformed.
func DecodeVersion(b []byte) (Version, bool) {
	if !wellFormed(b) {
		return Version{}, false
	}
	return decodeVersion(b), true
}

func decodeVersion(b []byte) Version {
	if b[8] == 0 {
		return Version{Revision: kv.Revision(binary.BigEndian.Uint64(b)), Value: b[versionHeaderBytes:]}
	}
	v, flags := Version{Revision: kv.Revision(binary.BigEndian.Uint64(b)), Value: b[versionHeaderBytes:]}, b[8]
	if v.Deleted = flags&deletedFlag != 0; flags&expiresFlag != 0 {
		v.Expires, v.Value = kv.Revision(binary.BigEndian.Uint64(v.Value)), v.Value[8:]
	}
	if flags&lockFlag != 0 {
		v.Lock, v.Value = kv.Revision(binary.BigEndian.Uint64(v.Value)), v.Value[8:]
	}
	if flags&stripesFlag != 0 {
		v.Stripes, v.Value = v.Value[0], v.Value[1:]
	}
	return v
}
