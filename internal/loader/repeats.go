package loader

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"
	"os"
	"slices"
)

const (
	sightingBytes = 24
	// runSightings is how many are sorted in memory, which is 3 MiB of them.
	runSightings = 1 << 17
	// mergeBytes is shared among the buffers of the runs.
	mergeBytes = 4 << 20
)

// sighting is a row: 128 bits of a hash of its key, and its line.
type sighting struct{ high, low, line uint64 }

func (s sighting) compare(o sighting) int {
	if s.high != o.high {
		return cmp.Compare(s.high, o.high)
	}
	return cmp.Or(cmp.Compare(s.low, o.low), cmp.Compare(s.line, o.line))
}

// Repeats counts the rows whose key an earlier row had, however far apart they
// are. It sorts what it is told in runs, which go to a temporary file.
type Repeats struct {
	seeds [2]maphash.Seed
	// recent become a run, of which the file has runs, when there are perRun of them.
	recent       []sighting
	perRun, runs int
	file         *os.File
	err          error
}

// Repeated is what Repeats found.
type Repeated struct {
	Rows int64
	// Line is that of the first such row, and Earlier that of the row that it replaced.
	Line, Earlier int
}

// NewRepeats returns a counter, which must be closed.
func NewRepeats() *Repeats {
	return &Repeats{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, perRun: runSightings}
}

// Close frees the temporary file.
func (r *Repeats) Close() {
	if r.file != nil {
		_ = r.file.Close() // nothing in it is wanted
	}
}

func (r *Repeats) add(key string, line int) {
	if len(r.recent) == r.perRun {
		r.spill()
	}
	r.recent = append(r.recent, sighting{maphash.String(r.seeds[0], key), maphash.String(r.seeds[1], key), uint64(line)})
}

func (r *Repeats) spill() {
	run := r.recent
	if r.recent = r.recent[:0]; r.file == nil && r.err == nil {
		if r.file, r.err = os.CreateTemp("", "rangekv-import-"); r.err == nil {
			r.err = os.Remove(r.file.Name()) // so that it goes with the process
		}
	}
	if r.err != nil {
		return
	}
	slices.SortFunc(run, sighting.compare)
	w, order := bufio.NewWriterSize(r.file, 64<<10), binary.LittleEndian
	var b [sightingBytes]byte
	for _, s := range run {
		_, _ = w.Write(order.AppendUint64(order.AppendUint64(order.AppendUint64(b[:0], s.high), s.low), s.line)) // Flush reports a failure
	}
	r.runs, r.err = r.runs+1, w.Flush()
}

// Count returns the result, once the load is over. It fails only if the temporary file did.
func (r *Repeats) Count() (found Repeated, err error) {
	var last sighting
	visit := func(s sighting) {
		if last.line != 0 && s.high == last.high && s.low == last.low {
			if found.Rows++; found.Line == 0 || int(s.line) < found.Line {
				found.Line, found.Earlier = int(s.line), int(last.line)
			}
		}
		last = s
	}
	if r.runs == 0 && r.err == nil {
		slices.SortFunc(r.recent, sighting.compare)
		for _, s := range r.recent {
			visit(s)
		}
		return found, nil
	}
	if r.spill(); r.err == nil {
		r.err = r.merge(visit)
	}
	return found, r.err
}

// merge visits the sightings of all the runs, in order.
func (r *Repeats) merge(visit func(sighting)) error {
	runBytes := int64(r.perRun) * sightingBytes
	runs := make(runHeap, r.runs)
	for i := range runs {
		section := io.NewSectionReader(r.file, int64(i)*runBytes, runBytes)
		runs[i] = &run{rest: bufio.NewReaderSize(section, max(mergeBytes/r.runs, sightingBytes))}
		if err := runs[i].advance(); err != nil {
			return err
		}
	}
	for heap.Init(&runs); len(runs) > 0; {
		visit(runs[0].head)
		switch err := runs[0].advance(); {
		case err == nil:
			heap.Fix(&runs, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&runs)
		default:
			return err
		}
	}
	return nil
}

type run struct {
	head sighting
	rest *bufio.Reader
}

func (r *run) advance() error {
	b, err := r.rest.Peek(sightingBytes)
	if err != nil {
		return err
	}
	order := binary.LittleEndian
	r.head = sighting{order.Uint64(b), order.Uint64(b[8:]), order.Uint64(b[16:])}
	_, err = r.rest.Discard(sightingBytes)
	return err
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return h[i].head.compare(h[j].head) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(x any)        { *h = append(*h, x.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
