package access

import "github.com/rangekv/rangekv/kv"

// A round of gets starts small, and then is sized by the largest value seen. It never brings more than roundBytes.
const (
	firstRound = 16
	maxRound   = 1024
	roundBytes = 8 << 20
)

// fetch gets stored keys at a revision, or with zero each one's newest, and passes
// their rows to take in order, until that returns false. A row with no revision is
// absent. Those of striped counters are whole if there is a revision.
func (c Caller) fetch(keys []string, at kv.Revision, flags kv.Flags, take func(i int, row kv.Row) bool) error {
	largest := 1
	for next, size := 0, firstRound; next < len(keys); size = min(8*size, maxRound, roundBytes/largest) {
		round := make([]kv.Request, min(size, len(keys)-next))
		for i := range round {
			round[i] = kv.Request{Op: kv.OpGet, Flags: flags, Key: keys[next+i], Revision: at, Limit: int64(roundBytes / len(round))}
		}
		for _, reply := range c.Ask(round) {
			if reply.Code == kv.TooLarge && len(round) > 1 {
				largest = min(4*roundBytes/len(round), roundBytes)
				break
			}
			if reply.Code != kv.OK && reply.Code != kv.NotFound {
				return reply.Err()
			}
			row := kv.Row{Key: kv.UserKey(keys[next]), Value: reply.Value, Revision: reply.Revision, Stripes: reply.Stripes}
			if row.Stripes > 0 && at != 0 {
				if err := c.addStripes(kv.KeyspaceOf(keys[next]), &row, at); err != nil {
					return err
				}
			}
			if largest = max(largest, len(row.Value)); !take(next, row) {
				return nil
			}
			next++
		}
	}
	return nil
}

// get is fetch, of one key.
func (c Caller) get(key string, at kv.Revision) (found kv.Row, err error) {
	err = c.fetch([]string{key}, at, 0, func(_ int, row kv.Row) bool {
		found = row
		return true
	})
	return found, err
}

// fetchAll is fetch, for rows that are known to be small.
func (c Caller) fetchAll(keys []string, at kv.Revision) (rows []kv.Row, err error) {
	err = c.fetch(keys, at, 0, func(_ int, row kv.Row) bool {
		rows = append(rows, row)
		return true
	})
	return rows, err
}
