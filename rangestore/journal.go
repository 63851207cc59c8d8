package rangestore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/rangekv/rangekv/kv"
)

const (
	// A record begins on a page, so that writing it can neither tear the one
	// before nor wait for a read.
	pageBytes = 4096
	// A record's header is a checksum of the rest of it, one of the body, the body's
	// length, and where the generation before ended.
	recordHeaderBytes = 32

	checkpointRecord = "checkpoint"
)

// journal makes Raft's entries and votes durable until a checkpoint has them.
// Generations take turns in two files. Overwriting a file changes no metadata,
// which makes a sync much cheaper than appending does.
type journal struct {
	// mu is held from a write until its changes are in the buffer.
	mu    sync.Mutex
	files [2]vfs.File
	sizes [2]atomic.Int64
	// salt keeps a user's value, left from an earlier turn, from passing for a record.
	salt, generation uint64
	offset, previous int64
	pages            []byte
}

func (j *journal) begin(generation uint64) {
	j.generation, j.offset, j.previous = generation, 0, j.offset
}

// seal returns the checksum that ties a header to its place.
func (j *journal) seal(header []byte, generation uint64, offset int64) uint64 {
	fields := make([]byte, 0, 16+recordHeaderBytes)
	for _, field := range [...]uint64{j.salt, generation, uint64(offset)} {
		fields = binary.BigEndian.AppendUint64(fields, field)
	}
	return xxhash.Sum64(append(fields, header[8:recordHeaderBytes]...))
}

func (j *journal) sealed(file []byte, generation uint64, offset int64) bool {
	return offset+recordHeaderBytes <= int64(len(file)) && binary.BigEndian.Uint64(file[offset:]) == j.seal(file[offset:], generation, offset)
}

func wholePages(n int) int { return (n + pageBytes - 1) / pageBytes * pageBytes }

// write syncs a record. A file that must grow does so by growth more.
func (j *journal) write(body []byte, growth int) error {
	at, length, turn := j.offset, wholePages(recordHeaderBytes+len(body)), j.generation%2
	binary.BigEndian.PutUint64(j.pages[8:], xxhash.Sum64(body))
	binary.BigEndian.PutUint64(j.pages[16:], uint64(len(body)))
	binary.BigEndian.PutUint64(j.pages[24:], uint64(j.previous))
	binary.BigEndian.PutUint64(j.pages, j.seal(j.pages, j.generation, at))
	if j.offset += int64(length); j.offset > j.sizes[turn].Load() {
		length += wholePages(growth)
		j.sizes[turn].Store(at + int64(length))
	}
	for start := recordHeaderBytes; length > 0; start = 0 {
		part := j.pages[:min(length, len(j.pages))]
		copied := copy(part[start:], body)
		clear(part[start+copied:])
		// That sync covers only its own write, so the part must be the whole record.
		if start > 0 && len(part) == length {
			if done, err := writeAndSync(j.files[turn], part, at); done || err != nil {
				return err
			}
		}
		if _, err := j.files[turn].WriteAt(part, at); err != nil {
			return err
		}
		body, at, length = body[copied:], at+int64(len(part)), length-len(part)
	}
	return j.files[turn].SyncData()
}

// alignedPages returns memory that begins on a page, as a write that bypasses the cache needs.
func alignedPages(bytes int) []byte {
	memory := make([]byte, wholePages(bytes)+pageBytes)
	skip := -uintptr(unsafe.Pointer(&memory[0])) % pageBytes
	return memory[skip:][:wholePages(bytes)]
}

// read passes on the records of the present generation, from the bytes of its
// file. The last may be torn. One that is followed by another had been synced,
// and so had all of the generation before, if that has been read too.
func (j *journal) read(file []byte, second bool, take func(body []byte) error) error {
	if j.sealed(file, j.generation+2, 0) {
		return fmt.Errorf("the engine has lost a checkpoint. %s", Remedy)
	}
	for at := int64(0); at < int64(len(file)); at = max(at+pageBytes, j.offset) {
		if !j.sealed(file, j.generation, at) {
			continue
		}
		sum, length, previous := binary.BigEndian.Uint64(file[at+8:]), binary.BigEndian.Uint64(file[at+16:]), binary.BigEndian.Uint64(file[at+24:])
		if at != j.offset || second && int64(previous) != j.previous {
			return fmt.Errorf("the journal is corrupt before byte %d of generation %d. %s", at, j.generation, Remedy)
		}
		body := file[at+recordHeaderBytes:]
		if length > uint64(len(body)) || xxhash.Sum64(body[:length]) != sum {
			continue
		}
		if err := take(body[:length]); err != nil {
			return fmt.Errorf("the journal's record at byte %d: %w. %s", at, err, Remedy)
		}
		j.offset += int64(wholePages(recordHeaderBytes + int(length)))
	}
	return nil
}

// recover puts into the engine the two generations that can follow its last checkpoint.
func (s *Store) recover() error {
	view, j := s.Stored(), &s.journal
	stored := view.NodeRecord(checkpointRecord)
	view.Close()
	var last uint64
	if j.salt = rand.Uint64(); stored != nil {
		d := kv.NewDecoder(stored)
		if last, j.salt = d.Uint(), d.Uint(); d.Finish() != nil {
			return d.Finish()
		}
	}
	names, err := s.files.List(s.dir)
	if err != nil {
		return err
	}
	s.active, j.pages = newBuffer(last+2, 0), alignedPages(s.bufferBytes/16)
	for generation := last + 1; generation <= last+2; generation++ {
		name := fmt.Sprintf(journalFile, generation%2)
		if stored != nil && !slices.Contains(names, name) {
			return fmt.Errorf("the file %s is missing. %s", name, Remedy)
		}
		j.begin(generation)
		if err := s.replay(s.files.PathJoin(s.dir, name)); err != nil {
			return err
		}
	}
	if err := syncDirectory(s.files, s.dir); err != nil {
		return err
	}
	s.checkpointIf(func() bool { return true })
	return nil
}

func (s *Store) replay(path string) error {
	j := &s.journal
	file, err := s.files.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	j.files[j.generation%2] = file
	info, err := file.Stat()
	if err != nil {
		return err
	}
	j.sizes[j.generation%2].Store(info.Size())
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, info.Size()), content); err != nil {
		return err
	}
	bypassCache(file, true)
	return j.read(content, j.generation == s.active.generation, s.active.replay)
}

func (j *journal) close() (err error) {
	for _, file := range j.files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
