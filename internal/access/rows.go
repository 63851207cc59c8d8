package access

import (
	"iter"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// Rows yields all that a keyspace has at a revision, in order and with expiries, and ends after the first error.
// Unlike Scan it is not held to the fan-out budget, and never turns to another keyspace that has taken the name.
func (c Caller) Rows(keyspace *kv.Keyspace, at kv.Revision) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		region := keyspace.Region("", "")
		err := c.scan(route.Scan{Region: region, At: at, Expiries: true}, c.Catalog().Fanout(keyspace, region), func(page Page) bool {
			for row := range page.Rows.All() {
				if !yield(row, nil) {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(kv.Row{}, err)
		}
	}
}
