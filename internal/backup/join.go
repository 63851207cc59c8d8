package backup

import (
	"errors"
	"io"
	"iter"

	"github.com/rangekv/rangekv/kv"
)

// join visits, in order, each key that a backup or a cluster has, with its row in both. One that is absent is zero.
func join(backedUp cursor, live iter.Seq2[kv.Row, error], visit func(old, row kv.Row) error) error {
	old, oldErr := backedUp()
	// passBefore visits the keys that only the backup has, up to one or with "" to the end.
	passBefore := func(key string) error {
		for ; oldErr == nil && (key == "" || old.Key < key); old, oldErr = backedUp() {
			if err := visit(old, kv.Row{}); err != nil {
				return err
			}
		}
		if errors.Is(oldErr, io.EOF) {
			return nil
		}
		return oldErr
	}
	for row, err := range live {
		if err == nil {
			err = passBefore(row.Key)
		}
		if err != nil {
			return err
		}
		var match kv.Row
		if oldErr == nil && old.Key == row.Key {
			match = old
			old, oldErr = backedUp()
		}
		if err := visit(match, row); err != nil {
			return err
		}
	}
	return passBefore("")
}
