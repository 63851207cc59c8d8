package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// state is the rows of each keyspace, by key.
type state map[string]map[string]kv.Row

func quietly(string, int64) {}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code kv.Code, text string) {
	t.Helper()
	if kv.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v (%v), want %v and %q", err, kv.CodeOf(err), code, text)
	}
}

// encode returns the file that takes a chain to a state.
func encode(t testing.TB, header Header, base chain, s state) []byte {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(s)) {
		header.Keyspaces = append(header.Keyspaces, Keyspace{Name: name, Scheme: kv.RangeScheme})
	}
	var file bytes.Buffer
	w, err := newWriter(&file, header)
	must(t, err)
	for _, keyspace := range header.Keyspaces {
		rows := func(yield func(kv.Row, error) bool) {
			for _, key := range slices.Sorted(maps.Keys(s[keyspace.Name])) {
				if !yield(s[keyspace.Name][key], nil) {
					return
				}
			}
		}
		must(t, join(base.rows(t.Context(), keyspace.Name), rows, func(old, row kv.Row) error { return w.record(keyspace.Name, old, row) }))
	}
	_, err = w.finish()
	must(t, err)
	return file.Bytes()
}

// writeChain returns a directory with a backup of each state.
func writeChain(t *testing.T, states ...state) string {
	t.Helper()
	path := t.TempDir()
	for i, s := range states {
		dir, err := list(path)
		must(t, err)
		base, err := dir.openChain(i)
		must(t, err)
		header := Header{Number: i + 1, ID: fmt.Sprint(path, i)}
		if i > 0 {
			header.Base = base.header().ID
		}
		must(t, os.WriteFile(filepath.Join(path, name{i + 1, header.Kind()}.String()), encode(t, header, base, s), 0o600))
		base.close()
	}
	return path
}

// readState returns what a backup holds.
func readState(t *testing.T, path string, number int) state {
	t.Helper()
	dir, err := list(path)
	must(t, err)
	c, err := dir.openChain(number)
	must(t, err)
	defer c.close()
	s := state{}
	for _, keyspace := range c.header().Keyspaces {
		s[keyspace.Name] = map[string]kv.Row{}
		next := c.rows(t.Context(), keyspace.Name)
		for row, err := next(); !errors.Is(err, io.EOF); row, err = next() {
			must(t, err)
			s[keyspace.Name][row.Key] = row
		}
	}
	must(t, c.drain(t.Context()))
	return s
}

func rowsOf(keys ...string) map[string]kv.Row {
	rows := map[string]kv.Row{}
	for _, key := range keys {
		rows[key] = kv.Row{Key: key, Value: []byte("of " + key)}
	}
	return rows
}

func TestEachBackupOfAChainGivesItsOwnState(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	states := []state{{}}
	for len(states) < 24 {
		next := state{}
		for _, keyspace := range []string{"a", "ab", "b"} {
			if random.IntN(5) == 0 {
				continue // it is dropped, and comes back empty
			}
			rows := map[string]kv.Row{}
			maps.Copy(rows, states[len(states)-1][keyspace])
			for range random.IntN(30) {
				key := string([]byte{byte(random.IntN(4) * 85), byte(random.IntN(8))}[:1+random.IntN(2)])
				rows[key] = kv.Row{
					Key: key, Value: make([]byte, random.IntN(2)*blockBytes/3), Expires: kv.Revision(random.IntN(2)), Stripes: uint8(random.IntN(2) * 4),
				}
				if random.IntN(3) == 0 {
					delete(rows, key)
				}
			}
			next[keyspace] = rows
		}
		states = append(states, next)
	}
	path := writeChain(t, states...)
	for i, want := range states {
		if got := readState(t, path, i+1); !reflect.DeepEqual(got, want) {
			t.Fatalf("backup %d does not give what was backed up", i+1)
		}
	}
}

func readWhole(file []byte) (Summary, error) {
	r, err := newReader(bytes.NewReader(file))
	for err == nil && !r.ended {
		err = r.advance()
	}
	if err != nil {
		return Summary{}, err
	}
	return r.summary, nil
}

func wantFlaw(t *testing.T, what string, file []byte) {
	t.Helper()
	if _, err := readWhole(file); !errors.As(err, new(flaw)) {
		t.Errorf("%s gave %v", what, err)
	}
}

func TestAnyDamageToAFileIsFound(t *testing.T) {
	file := encode(t, Header{Number: 1}, nil, state{"a": rowsOf("x", "y"), "b": rowsOf("x")})
	if summary, err := readWhole(file); err != nil || summary.Keys != 3 || summary.FileBytes != int64(len(file)) {
		t.Fatalf("the whole file gave %+v, %v", summary, err)
	}
	for i := range file {
		wantFlaw(t, fmt.Sprint("the first ", i, " bytes"), file[:i])
		for bit := range 8 {
			flipped := slices.Clone(file)
			flipped[i] ^= 1 << bit
			wantFlaw(t, fmt.Sprint("bit ", bit, " of byte ", i), flipped)
		}
	}
	wantFlaw(t, "one more byte", append(slices.Clone(file), 0))

	parts := [][]byte{file[:bytes.IndexByte(file, '\n')+1]}
	var f frames
	for rest := bytes.NewReader(file[len(parts[0]):]); rest.Len() > 0; {
		start := len(file) - rest.Len()
		_, _, err := f.read(rest)
		must(t, err)
		parts = append(parts, file[start:len(file)-rest.Len()])
	}
	wantFlaw(t, "swapping two blocks", slices.Concat(parts[0], parts[1], parts[3], parts[2], parts[4]))
	wantFlaw(t, "leaving a block out", slices.Concat(parts[0], parts[1], parts[2], parts[4]))
	wantFlaw(t, "repeating a block", slices.Concat(parts[0], parts[1], parts[2], parts[2], parts[3], parts[4]))
}

// framed returns a file with right checksums and any contents.
func framed(header, block, totals []byte) []byte {
	file := bytes.NewBufferString(fmt.Sprintf(formatText, formatVersion))
	var f frames
	_ = errors.Join(f.write(file, headerFrame, header), f.write(file, blockFrame, block), f.write(file, totalsFrame, totals))
	return file.Bytes()
}

const plainHeader = `{"number":1,"keyspaces":[{"name":"a","scheme":"range"}]}`

func TestWhatNoClusterCouldHoldIsAFlawDespiteItsChecksums(t *testing.T) {
	block := func(keyspace string, rows ...kv.Row) []byte {
		b := kv.AppendBytes(nil, keyspace)
		for _, row := range rows {
			b = (&entry{Row: row}).append(b)
		}
		return b
	}
	x, one := kv.Row{Key: "x"}, []byte(`{"changes":1}`)
	_, err := readWhole(framed([]byte(plainHeader), block("a", x), one))
	must(t, err)
	for what, file := range map[string][]byte{
		"an unknown scheme":    framed([]byte(strings.Replace(plainHeader, "range", "heap", 1)), block("a", x), one),
		"an unlisted keyspace": framed([]byte(plainHeader), block("b", x), one),
		"an empty key":         framed([]byte(plainHeader), block("a", kv.Row{}), one),
		"too many stripes":     framed([]byte(plainHeader), block("a", kv.Row{Key: "x", Stripes: kv.MaxStripes + 1}), one),
		"a repeated key":       framed([]byte(plainHeader), block("a", x, x), []byte(`{"changes":2}`)),
		"a wrong count":        framed([]byte(plainHeader), block("a", x), []byte(`{"changes":2}`)),
	} {
		wantFlaw(t, what, file)
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(plainHeader), []byte("\x01a\x01x\x00\x05\x02\x017\x01y\x01"), []byte(`{"keys":1,"changes":2}`))
	f.Add(encode(f, Header{Number: 1}, nil, state{"a": rowsOf("x")}), []byte{}, []byte{})
	f.Fuzz(func(t *testing.T, header, block, totals []byte) {
		for _, file := range [][]byte{header, framed(header, block, totals)} {
			if summary, err := readWhole(file); err != nil && !errors.As(err, new(flaw)) || err == nil && summary.FileBytes != int64(len(file)) {
				t.Fatalf("got %+v, %v", summary, err)
			}
		}
	})
}

func TestABrokenChainIsRefusedBeforeTheClusterIsAsked(t *testing.T) {
	states := []state{{"a": rowsOf("x")}, {"a": rowsOf("x", "y")}, {"a": rowsOf("y", "z")}}
	first, second, third := name{1, Full}.String(), name{2, Incremental}.String(), name{3, Incremental}.String()
	for _, c := range []struct {
		why    string
		usable int
		spoil  func() error
	}{
		{"backup 1, which is missing", 0, func() error { return os.Remove(first) }},
		{"backup 2, which is missing", 1, func() error { return os.Remove(second) }},
		{"it was written as " + third, 1, func() error {
			return errors.Join(os.Rename(second, "aside"), os.Rename(third, second), os.Rename("aside", third))
		}},
		{"another backup 1", 1, func() error { return os.Rename(filepath.Join(writeChain(t, states[0]), first), first) }},
		{"cut short", 1, func() error {
			content, err := os.ReadFile(second)
			return errors.Join(err, os.WriteFile(second, content[:len(content)-1], 0o600))
		}},
		{"reads format 1", 2, func() error { return os.WriteFile(third, []byte("rangekv backup 2\n"), 0o600) }},
	} {
		t.Run(c.why, func(t *testing.T) {
			t.Chdir(writeChain(t, states...))
			must(t, c.spoil())
			// With no session, any use of the cluster would panic.
			_, err := Restore(t.Context(), admin.Admin{}, ".", RestoreOptions{Replace: true, Progress: quietly})
			wantError(t, err, kv.Invalid, c.why)
			verdicts, _, err := Verify(t.Context(), ".", quietly)
			must(t, err)
			for _, v := range verdicts {
				if (v.Fault == nil) != (v.Number <= c.usable) {
					t.Errorf("the fault of backup %d is %v, and the first %d are usable", v.Number, v.Fault, c.usable)
				}
			}
		})
	}
}

func TestAFileThatIsNotFinishedNeverHasItsName(t *testing.T) {
	path := writeChain(t, state{"a": rowsOf("x")})
	dir, lock, err := claim(path)
	must(t, err)
	defer lock.Close()
	err = dir.add(name{2, Full}, func(io.Writer) error {
		// This is what a kill would leave.
		verdicts, notes, err := Verify(t.Context(), path, quietly)
		if err != nil || len(verdicts) != 1 || verdicts[0].Fault != nil || len(notes) != 1 {
			t.Errorf("meanwhile, verifying gave %+v, %q, %v", verdicts, notes, err)
		}
		return syscall.ENOSPC
	})
	if after, _ := list(path); !errors.Is(err, syscall.ENOSPC) || after.unfinished || after.newest() != 1 {
		t.Errorf("got %v, and left %+v", err, after)
	}
}
