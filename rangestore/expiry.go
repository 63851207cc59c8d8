package rangestore

import (
	"iter"

	"github.com/rangekv/rangekv/kv"
)

// Keys that expire are listed apart from their rows, so that finding them reads no values.

func expiryKey(b []byte, key string) []byte { return append(append(b, expirySpace), key...) }

func expiryBounds(span kv.Span) bounds {
	return bounds{expiryKey(nil, span.Start), expiryKey(nil, span.End)}
}

func writeExpiry(out sink, r *row) error {
	version := r.newest()
	if version.Expires == 0 && r.base.Expires == 0 {
		return nil
	}
	return put(out, expiryKey(nil, r.key), Version{Revision: version.Revision, Expires: version.Expires}.Append(nil), version.Expires == 0)
}

// Expiring yields, without values and in no order, the newest version of each
// key of a span that expires. It may yield older versions too.
func (v *View) Expiring(span kv.Span) iter.Seq2[string, Version] {
	return func(yield func(string, Version) bool) {
		for key, version := range v.walk(expiryBounds(span), false) {
			if !yield(string(key[1:]), decodeVersion(version)) {
				return
			}
		}
		v.beginBuffered(span)
		for key, version := v.nextBuffered(0, false); key != ""; key, version = v.nextBuffered(0, false) {
			if version.Expires != 0 && !yield(string([]byte(key)), Version{Revision: version.Revision, Expires: version.Expires}) {
				return
			}
		}
	}
}
