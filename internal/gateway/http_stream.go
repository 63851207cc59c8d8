package gateway

import (
	"net/http"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

// chunkBytes is how much of a stream is gathered for one write.
const chunkBytes = 64 << 10

// recordStream writes a response of JSON Lines. Once it has started, any
// failure breaks the connection, by the panic that net/http provides for that.
type recordStream struct {
	w        http.ResponseWriter
	keysOnly bool
	started  bool
	chunk    []byte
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

// write sends rows of the snapshot at a revision.
func (s *recordStream) write(revision kv.Revision, rows kv.Rows) {
	s.start(revision)
	for row := range rows.All() {
		s.line(record.Append(s.chunk, row, s.keysOnly))
	}
	s.flush()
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
