package eval

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// rowWork is what looking at a row counts for, besides its bytes.
const rowWork = 32

// merger puts in order the rows of one branch that the store has in another.
type merger struct {
	reverse bool
	rows    []candidate
	// cutoff, unless empty, is the first key that has not been looked at. Only the rows before it are known to be all.
	cutoff string
	memory []byte
}

type candidate struct {
	kv.Row
	// found is the key that it was found under, of which a folded row has only the start.
	found string
	// stored, unless empty, is where its value is, which has not been copied.
	stored     string
	valueBytes int
}

func (m *merger) begin(request *kv.Request) {
	clear(m.rows)
	*m = merger{reverse: request.Flags&kv.Reverse != 0, rows: m.rows[:0], memory: m.memory[:0]}
	if cap(m.memory) > 4*PageBytes || cap(m.rows) > pageSkipped {
		m.rows, m.memory = nil, nil
	}
}

func (m *merger) order(a, b string) int {
	if m.reverse {
		return strings.Compare(b, a)
	}
	return strings.Compare(a, b)
}

func (m *merger) reaches(key string) bool { return m.cutoff == "" || m.order(key, m.cutoff) < 0 }

func (m *merger) sort() {
	m.rows = slices.DeleteFunc(m.rows, func(c candidate) bool { return !m.reaches(c.found) })
	slices.SortFunc(m.rows, func(a, b candidate) int { return m.order(a.Key, b.Key) })
	m.rows = slices.CompactFunc(m.rows, func(a, b candidate) bool { return a.Key == b.Key })
}

func pageBytes(request *kv.Request) int {
	return int(min(max(cmp.Or(request.Branch.PageBytes, PageBytes), 1), PageBytes))
}

func pageRows(request *kv.Request) int {
	return int(min(cmp.Or(request.Limit, math.MaxInt32), math.MaxInt32))
}

// mergedPage returns the reply that has the first of the rows.
func (r *Reader) mergedPage(view *rangestore.View, request *kv.Request) kv.Reply {
	m, page, reply := &r.merger, kv.Rows(r.page[:0]), kv.Reply{}
	m.sort()
	for _, c := range m.rows {
		insisted := !request.Branch.Optional && reply.Number == 0
		if !insisted && (len(page)+len(c.Key)+c.valueBytes > pageBytes(request) || reply.Number == int64(pageRows(request))) {
			m.cutoff = c.found
			break
		}
		if c.stored != "" {
			c.Value = view.Get(c.stored, request.Revision).Value
		}
		page, reply.Number, reply.Stripes = page.Add(c.Row), reply.Number+1, max(reply.Stripes, c.Stripes)
	}
	if reply.Resume = m.cutoff; m.cutoff != "" && m.reverse {
		reply.Resume += "\x00"
	}
	r.page, reply.Value = page, page
	return reply
}

// merged serves a branch of a scan. It reads a share of a page from each partition.
func (r *Reader) merged(view *rangestore.View, scope Scope, request *kv.Request) kv.Reply {
	m, parts := &r.merger, slices.Collect(request.Region().Parts())
	m.begin(request)
	for _, part := range parts {
		rows, bytes := (pageRows(request)-1)/len(parts)+min(len(parts), 2), pageBytes(request)/len(parts)+1
		for key, row := range listing(view, &scope, request, part) {
			found := string(key[kv.PrefixBytes(key):])
			if !m.reaches(found) {
				break
			}
			if rows == 0 || bytes <= 0 {
				m.cutoff = found
				break
			}
			if row.locked {
				return kv.Reply{Code: kv.Locked}
			}
			if bytes -= rowWork; !row.live {
				continue
			}
			c := candidate{Row: row.Row, found: found, valueBytes: len(row.Value)}
			if c.Key = found[:len(row.Key)]; len(row.Value) > max(bytes, 1<<10) {
				c.stored, c.Value = string(key), nil
			} else {
				m.memory = append(m.memory, row.Value...)
				c.Value = m.memory[len(m.memory)-len(row.Value):]
			}
			m.rows, rows, bytes = append(m.rows, c), rows-1, bytes-len(found)-c.valueBytes
		}
	}
	return r.mergedPage(view, request)
}

// query serves a branch of a query: from the index if that is complete, and otherwise from all the rows.
func (r *Reader) query(view *rangestore.View, scope Scope, later *State, request *kv.Request) kv.Reply {
	if blocks(scope.Writing, request.Revision) {
		return kv.Reply{Code: kv.Locked} // a locked row may be about to gain a term
	}
	// A range that is behind the caller's schema may just not have heard of the index.
	if n := &later.Indexing; n.Version >= max(request.Branch.Schema, 1) && n.find(kv.KeyspaceID(request.Delta)) == nil {
		return kv.Reply{Code: kv.NoIndex}
	}
	r.merger.begin(request)
	var x *RangeIndex
	if scope.Indexing != nil {
		x = scope.Indexing.find(kv.KeyspaceID(request.Delta))
	}
	if x != nil && x.local() && !x.lacks(scope.Span) && x.Since <= request.Revision && later.Indexing.find(x.ID) != nil {
		r.findByEntries(view, scope, x, request)
	} else {
		r.findByRows(view, scope, request)
	}
	return r.mergedPage(view, request)
}

// offer takes the row of a stored key, unless it has no term within the bounds. It returns the bytes that this adds.
func (m *merger) offer(scope *Scope, request *kv.Request, key string, version rangestore.Version, only kv.Term) int {
	if version = scope.Erasures.Mask(key, version, request.Revision); !version.Live() {
		return 0
	}
	term := kv.Field(request.Value).Of(version.Value)
	entry := string(term) + kv.UserKey(key)
	if term == "" || only != "" && term != only || !request.Sieve.Passes(entry) || !m.reaches(entry) {
		return 0
	}
	c := candidate{Key: entry, Revision: version.Revision, found: entry}
	switch {
	case request.Flags&kv.KeysOnly != 0:
	case only != "" && len(version.Value) <= PageBytes:
		m.memory = append(m.memory, version.Value...)
		c.Value, c.valueBytes = m.memory[len(m.memory)-len(version.Value):], len(version.Value)
	default:
		c.stored, c.valueBytes = key, len(version.Value)
	}
	m.rows = append(m.rows, c)
	return len(entry) + c.valueBytes
}

func (r *Reader) findByEntries(view *rangestore.View, scope Scope, x *RangeIndex, request *kv.Request) {
	m, prefix, bytes := &r.merger, x.prefix(request.Range), pageBytes(request)
	span := kv.Span{Start: prefix + request.Sieve.Low, End: prefix + cmp.Or(request.Sieve.High, "\xff")}
	if span.Empty() {
		return
	}
	var rows *rangestore.View
	for stored, version := range view.Scan(span, request.Revision, m.reverse) {
		entry := string(stored[len(prefix):])
		if bytes <= 0 || len(m.rows) == pageRows(request) {
			m.cutoff = entry
			break
		}
		if bytes -= rowWork; !version.Live() {
			continue
		}
		if term, key := rowOfEntry(entry, version); request.Span().Contains(key) {
			if rows == nil {
				rows = view.Twin()
			}
			bytes -= m.offer(&scope, request, key, rows.Get(key, request.Revision), term)
		}
	}
	if rows != nil {
		rows.Close()
	}
}

func (r *Reader) findByRows(view *rangestore.View, scope Scope, request *kv.Request) {
	m, keep := &r.merger, min(pageRows(request), pageSkipped)
	for key, version := range view.Scan(request.Span(), request.Revision, false) {
		if m.offer(&scope, request, string(key), version, ""); len(m.rows) > 2*keep {
			m.sort()
			m.cutoff, m.rows = m.rows[keep].found, m.rows[:keep]
		}
	}
}
