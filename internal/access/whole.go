package access

import "github.com/rangekv/rangekv/kv"

// Whole returns a keyspace's row as users see it, for a reader that has stored rows at hand.
// That is the row itself, unless it is a striped counter.
func Whole(keyspace kv.KeyspaceID, row kv.Row, get func(storedKey string) kv.Row) kv.Row {
	if row.Stripes == 0 {
		return row
	}
	var stripes []kv.Row
	for _, key := range stripeKeys(keyspace, row) {
		stripes = append(stripes, get(key))
	}
	return sum(row, stripes)
}
