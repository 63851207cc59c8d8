package backup

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/rangekv/rangekv/kv"
)

// reader reads one file, and checks all that the file alone can show.
type reader struct {
	from   *bufio.Reader
	frames frames
	// summary has only its Header until the file has ended.
	summary Summary
	ended   bool
	// head is the first entry that has not been passed, and is of keyspace.
	head     entry
	keyspace string
	block    kv.Decoder
	entries  int64
}

// newReader returns a reader that has the header, and is at the first entry.
func newReader(from io.Reader) (*reader, error) {
	r := &reader{from: bufio.NewReader(from)}
	if err := r.readFormat(); err != nil {
		return nil, err
	}
	kind, body, err := r.frames.read(r.from)
	if err != nil {
		return nil, err
	}
	if kind != headerFrame || json.Unmarshal(body, &r.summary.Header) != nil {
		return nil, flaw("its header is malformed")
	}
	if err := r.summary.check(); err != nil {
		return nil, flaw("its header is wrong: " + err.Error())
	}
	return r, r.advance()
}

func (r *reader) readFormat() error {
	line, err := r.from.ReadSlice('\n')
	if errors.Is(err, io.EOF) {
		return errCutShort
	} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	var version int
	if _, err := fmt.Sscanf(string(line), formatText, &version); err != nil || string(line) != fmt.Sprintf(formatText, version) {
		return flaw("it does not begin as a backup does")
	}
	if version != formatVersion {
		return flaw(fmt.Sprintf("it has format %d, and this rangekv reads format %d", version, formatVersion))
	}
	r.frames.offset = int64(len(line))
	return nil
}

// advance passes the head, whose memory stays as it is.
func (r *reader) advance() error {
	keyspace, key := r.keyspace, r.head.Key
	if !r.block.More() {
		if err := r.readFrame(); err != nil || r.ended {
			return err
		}
	}
	r.head, r.entries = readEntry(&r.block), r.entries+1
	switch {
	case r.block.Failed():
		return flaw(fmt.Sprintf("entry %d is malformed", r.entries))
	case r.keyspace < keyspace || r.keyspace == keyspace && r.head.Key <= key:
		return flaw(fmt.Sprintf("entry %d is out of order", r.entries))
	}
	return nil
}

func (r *reader) readFrame() error {
	kind, body, err := r.frames.read(r.from)
	switch {
	case err != nil:
		return err
	case kind == blockFrame:
		r.block = kv.NewDecoder(body)
		if r.keyspace = r.block.OwnedText(); r.summary.keyspace(r.keyspace) == nil {
			return flaw(fmt.Sprintf("it has entries of %.80q, which its header does not list", r.keyspace))
		}
		return nil
	case kind != totalsFrame || json.Unmarshal(body, &r.summary.Totals) != nil:
		return flaw("its totals are malformed")
	case r.summary.Changes != r.entries:
		return flaw(fmt.Sprintf("it has %d entries, and should have %d", r.entries, r.summary.Changes))
	}
	if _, err := r.from.ReadByte(); err == nil {
		return flaw("there are bytes after its end")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	r.ended, r.summary.FileBytes = true, r.frames.offset
	return nil
}
