package access

import (
	"github.com/rangekv/rangekv/kv"
)

// Mismatches are the rows of one kind on which a global index is wrong.
type Mismatches struct {
	Count int
	// First is the user's key of one.
	First string
}

func (m *Mismatches) add(userKey string) {
	if m.Count++; m.Count == 1 {
		m.First = userKey
	}
}

// Verify compares a global index with its rows, in one snapshot. It returns the
// rows that lack an entry, and those that an entry names though they lack its term.
func (c Caller) Verify(keyspace *kv.Keyspace, x *kv.Index) (missing, extra Mismatches, err error) {
	at, err := c.Now()
	if err != nil {
		return missing, extra, err
	}
	defer c.Pin(at)()
	err = c.eachPage(keyspace.ID.Span("", ""), at, func(page kv.Rows) error {
		var entries, userKeys []string
		for row := range page.All() {
			if term := x.Field.Of(row.Value); term != "" {
				entry, _ := x.Entry(term, row.Key)
				entries, userKeys = append(entries, entry), append(userKeys, row.Key)
			}
		}
		return c.fetch(entries, at, 0, func(i int, entry kv.Row) bool {
			if _, userKey := x.ReadEntry(entry); entry.Revision == 0 || userKey != userKeys[i] {
				missing.add(userKeys[i])
			}
			return true
		})
	})
	if err != nil {
		return missing, extra, err
	}
	err = c.eachPage(x.Entries(kv.Sieve{}), at, func(page kv.Rows) error {
		return c.followEntries(keyspace, x, page, at, func(_, row kv.Row, belongs bool) bool {
			if !belongs {
				extra.add(row.Key)
			}
			return true
		})
	})
	return missing, extra, err
}
