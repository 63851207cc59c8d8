package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func recordLine(key, value string) string {
	return string(record.Append(nil, kv.Row{Key: key, Value: []byte(value)}, false)) + "\n"
}

// numberedRecords returns n lines whose keys are their line numbers.
func numberedRecords(n int, value string) io.Reader {
	var lines strings.Builder
	for i := range n {
		lines.WriteString(recordLine(strconv.Itoa(i+1), value))
	}
	return strings.NewReader(lines.String())
}

func wantFailure(t *testing.T, err error, status int, message string) {
	t.Helper()
	if exitStatus(err) != status || fmt.Sprint(err) != message {
		t.Errorf("got status %d and %q\nwant status %d and %q", exitStatus(err), err, status, message)
	}
}

func TestTheLastRecordForAKeyWins(t *testing.T) {
	const records = 5000
	random := rand.New(rand.NewPCG(3, 4))
	want := map[string]string{}
	var input strings.Builder
	for i := range records {
		key := strconv.Itoa(random.IntN(1 + random.IntN(200)))
		want[key] = strconv.Itoa(i)
		input.WriteString(recordLine(key, want[key]))
	}
	var mu sync.Mutex
	var writing sync.Map
	got := map[string]string{}
	l := blockingLoader(func(row kv.Row) error {
		if _, busy := writing.LoadOrStore(row.Key, true); busy {
			t.Errorf("two writes of key %s are in flight", row.Key)
		}
		defer writing.Delete(row.Key)
		runtime.Gosched()
		mu.Lock()
		defer mu.Unlock()
		got[row.Key] = string(row.Value)
		return nil
	})
	if err := l.load(t.Context(), record.NewReader(strings.NewReader(input.String()))); err != nil {
		t.Fatal(err)
	}
	if !maps.Equal(got, want) || l.recordsIn.Load() != records {
		t.Errorf("counted %d records, and stored %v; want %d and %v", l.recordsIn.Load(), got, records, want)
	}
}

func blockingLoader(put func(kv.Row) error) *loader {
	return newLoader(func(row kv.Row, done func(error)) { go func() { done(put(row)) }() })
}

func TestWritesInFlightAreManyButBounded(t *testing.T) {
	for _, c := range []struct{ records, valueBytes, least, most int }{
		{records: 10_000, valueBytes: 10, least: 4000, most: maxWritesInFlight},
		{records: 20, valueBytes: 1 << 20, least: 8, most: loadBudgetBytes >> 20},
	} {
		synctest.Test(t, func(t *testing.T) {
			var started atomic.Int64
			answer := make(chan struct{})
			l := blockingLoader(func(kv.Row) error {
				started.Add(1)
				<-answer
				return nil
			})
			result := make(chan error)
			go func() {
				result <- l.load(t.Context(), record.NewReader(numberedRecords(c.records, strings.Repeat("v", c.valueBytes))))
			}()
			synctest.Wait()
			if n := int(started.Load()); n < c.least || n > c.most {
				t.Errorf("%+v: %d writes are in flight", c, n)
			}
			close(answer)
			if err := <-result; err != nil || int(started.Load()) != c.records {
				t.Errorf("%+v: wrote %d, and got %v", c, started.Load(), err)
			}
		})
	}
}

func TestABadLineLeavesExactlyTheRecordsBeforeIt(t *testing.T) {
	var written atomic.Int64
	l := blockingLoader(func(kv.Row) error {
		written.Add(1)
		return nil
	})
	input := io.MultiReader(numberedRecords(3000, "v"), strings.NewReader("\n{}\n"), numberedRecords(10, "later"))
	wantFailure(t, l.load(t.Context(), record.NewReader(input)), exitUsage,
		`import stopped at line 3002: the record has no "key" or "key_base64"`+
			"\n3,000 records imported: all before that line, and none from it on")
	if written.Load() != 3000 {
		t.Errorf("wrote %d records, want 3000", written.Load())
	}
}

func TestFailedWritesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := map[string]error{"3": kv.Errorf(kv.Unavailable, "refused"), "7": kv.Errorf(kv.UnknownOutcome, "no answer")}
		answer := make(chan struct{})
		l := blockingLoader(func(row kv.Row) error {
			<-answer
			if string(row.Value) == "again" {
				t.Errorf("key %s was written behind a write that may yet land", row.Key)
			}
			return failures[row.Key]
		})
		input := io.MultiReader(numberedRecords(10, "v"), strings.NewReader(recordLine("7", "again")))
		result := make(chan error)
		go func() { result <- l.load(t.Context(), record.NewReader(input)) }()
		synctest.Wait()
		close(answer)
		wantFailure(t, <-result, exitUnknown, "import stopped at line 3: refused\n"+
			"8 records imported: all before that line, and any others from up to line 11; 1 more may or may not be in")
	})
}

func TestAnInterruptFinishesTheWritesInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		l := blockingLoader(func(kv.Row) error {
			<-answer
			return nil
		})
		silence, writer := io.Pipe()
		defer writer.Close()
		ctx, interrupt := context.WithCancel(t.Context())
		result := make(chan error)
		go func() { result <- l.load(ctx, record.NewReader(io.MultiReader(numberedRecords(5, "v"), silence))) }()
		synctest.Wait()
		interrupt()
		synctest.Wait()
		close(answer)
		wantFailure(t, <-result, exitFailed,
			"import stopped at line 6: interrupted\n5 records imported: all before that line, and none from it on")
	})
}
