package kv

import (
	"crypto/sha256"
	"encoding/binary"
)

// MaxIdempotencyKeyBytes bounds an idempotency key.
const MaxIdempotencyKeyBytes = 256

// onceOrigin depends on the request too, so that a key reused for another request cannot swallow it.
func onceOrigin(key string, request []byte) (Origin, error) {
	if len(key) == 0 || len(key) > MaxIdempotencyKeyBytes {
		return Origin{}, Errorf(Invalid, "the idempotency key is %d bytes: give 1 to %d", len(key), MaxIdempotencyKeyBytes)
	}
	sum := sha256.Sum256(AppendBytes(request, key))
	return Origin{Client: ClientID(binary.BigEndian.Uint64(sum[:]) | 1), Seq: binary.BigEndian.Uint64(sum[8:])}, nil
}

// MakeIdempotent makes a finished write apply once, however often and by whomever
// it is sent with the same key, for as long as ranges remember results.
func (r *Request) MakeIdempotent(key string) (err error) {
	r.Origin, err = onceOrigin(key, r.Append(nil))
	r.Flags |= Idempotent
	return err
}

// MakeIdempotent is that of a Request, for a transaction whose steps are all there.
func (t *Txn) MakeIdempotent(key string) (err error) {
	t.Once, err = onceOrigin(key, t.Append(nil))
	return err
}
