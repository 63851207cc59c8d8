package backup

import (
	"bytes"

	"github.com/rangekv/rangekv/kv"
)

// entry is a key's row, which has no revision, or says that the key has gone since the backup before.
type entry struct {
	kv.Row
	deleted bool
}

func (e *entry) append(b []byte) []byte {
	if b = kv.AppendBool(kv.AppendBytes(b, e.Key), e.deleted); e.deleted {
		return b
	}
	return kv.AppendBytes(kv.AppendUint(kv.AppendUint(b, e.Expires), e.Stripes), e.Value)
}

// readEntry returns one that shares the input's memory. It fails the decoder for one that no cluster could hold.
func readEntry(d *kv.Decoder) (e entry) {
	var stripes uint64
	if e.Key, e.deleted = d.Text(), d.Bool(); !e.deleted {
		e.Expires, stripes, e.Value = kv.Revision(d.Uint()), d.Uint(), d.Bytes()
	}
	if e.Stripes = uint8(stripes); stripes > kv.MaxStripes || kv.CheckKeySize(len(e.Key)) != nil || len(e.Value) > kv.MaxValueBytes {
		d.Fail()
	}
	return e
}

// alike reports whether two rows would be restored as the same.
func alike(a, b kv.Row) bool {
	return a.Key == b.Key && a.Expires == b.Expires && a.Stripes == b.Stripes && bytes.Equal(a.Value, b.Value)
}

// restoredFrom reports whether a cluster's row is what a restore makes of a backup's. A counter gets its stripes afterwards.
func restoredFrom(present, row kv.Row) bool {
	if present.Stripes == 0 {
		row.Stripes = 0
	}
	return alike(present, row)
}
