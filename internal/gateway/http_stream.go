package gateway

import (
	"iter"
	"net/http"
	"strconv"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

// chunkBytes is how much of a stream is gathered for one write.
const chunkBytes = 64 << 10

// recordStream writes a response of JSON Lines. Once it has started, any
// failure breaks the connection, by the panic that net/http provides for that.
type recordStream struct {
	w       http.ResponseWriter
	started bool
	chunk   []byte
}

func (s *recordStream) start(revision kv.Revision) {
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", "application/x-ndjson")
		setRevision(s.w, revision)
	}
}

// line takes the chunk, with a line appended but not ended.
func (s *recordStream) line(chunk []byte) {
	chunk = append(chunk, '\n')
	if s.chunk = chunk; len(s.chunk) >= chunkBytes {
		s.flush()
	}
}

// writePages sends the rows of one snapshot.
func writePages(w http.ResponseWriter, keysOnly bool, pages iter.Seq2[access.Page, error]) error {
	s := recordStream{w: w}
	for page, err := range pages {
		if err != nil {
			return s.fail(err)
		}
		if !s.started {
			w.Header().Set(fanoutHeader, strconv.Itoa(page.Fanout))
		}
		s.start(page.Revision)
		for row := range page.Rows.All() {
			s.line(record.Append(s.chunk, row, keysOnly))
		}
		s.flush()
	}
	return nil
}

// fail returns err if a status can still report it. Otherwise it ends the
// stream so that no caller can take it for a whole one.
func (s *recordStream) fail(err error) error {
	if !s.started {
		return err
	}
	s.chunk = httpErrorOf(err).line()
	s.flush()
	panic(http.ErrAbortHandler)
}

func (s *recordStream) flush() {
	if _, err := s.w.Write(s.chunk); err != nil || http.NewResponseController(s.w).Flush() != nil {
		panic(http.ErrAbortHandler)
	}
	s.chunk = s.chunk[:0]
}
