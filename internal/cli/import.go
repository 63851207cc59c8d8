package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/loader"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func importCommand() *cobra.Command {
	var column string
	var delimiter rune
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Write the records of a file, or the rows of CSV or TSV",
		Long: `Write what a file holds, or with - what standard input does. Each line is one record:

  {"key":"a","value":"b"}

As export writes them, bytes that are not UTF-8 go in key_base64 and value_base64, and a key with
a TTL has the time at which it expires. A revision is ignored.

With --key, the file is CSV or TSV, and its header is the first row that has that column. Each row
is stored under its cell in that column, as a JSON object of all its cells, as text.

Of several rows with one key, the last wins. An import that stops says at which line, and what is
in; it is safe to run again.`,
		Args: argCount(1, 1),
	}
	cmd.Flags().Func("key", "read CSV or TSV, whose keys are in this `COLUMN`", func(text string) error {
		if column = strings.TrimSpace(text); column == "" {
			return errors.New("give the name of a column")
		}
		return nil
	})
	cmd.Flags().Func("delimiter", "the `CHARACTER` between cells, or tab; by default, the header shows it", func(text string) (err error) {
		delimiter, err = record.ParseDelimiter(text)
		return err
	})
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if delimiter != 0 && column == "" {
			return kv.Errorf(kv.Invalid, "--delimiter is for CSV and TSV: give --key too")
		}
		source, done, err := in.openInput(args[0], "rows")
		if err != nil {
			return err
		}
		defer done()
		if column != "" {
			return in.importRows(ctx, record.NewTable(source, column, delimiter), "row", sizeOf(source))
		}
		return in.importRows(ctx, record.NewReader(source), "record", sizeOf(source))
	})
}

// sizeOf returns the size of a file, and zero for a stream.
func sizeOf(source io.Reader) int64 {
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// rowReader reads a file of records, keys or a table.
type rowReader interface {
	Next() (kv.Row, error)
	Line() int
}

func rowsOf(reader rowReader) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		for {
			if row, err := reader.Next(); errors.Is(err, io.EOF) || !yield(row, badInput(err)) || err != nil {
				return
			}
		}
	}
}

// imported is the result of an import.
type imported struct {
	Imported int64 `json:"imported"`
	Repeated int64 `json:"repeated,omitempty"`
	Expired  int64 `json:"expired,omitempty"`
}

// importRows loads what a reader has, which messages call by a noun.
func (in *invocation) importRows(ctx context.Context, reader rowReader, noun string, size int64) error {
	repeats := loader.NewRepeats()
	defer repeats.Close()
	l := loader.New(in.session, loader.Options{Keyspace: in.keyspace, Bytes: size, Line: reader.Line, MayBlock: true, Repeats: repeats})
	stopProgress := in.showProgress(func() string {
		return fmt.Sprintf("imported %s, %s", admin.Count(l.Rows.Load(), noun), formatSize(l.Bytes.Load()))
	})
	err := l.Load(ctx, rowsOf(reader))
	stopProgress()
	result := imported{Imported: l.Rows.Load(), Expired: l.Expired.Load()}
	if stop, ok := errors.AsType[*loader.Stop](err); ok {
		return result.stopped(stop, noun)
	}
	text := "imported " + admin.Count(result.Imported, noun)
	switch found, err := repeats.Count(); {
	case err != nil:
		fmt.Fprintf(in.stderr, "repeated keys could not be counted: %v\n", err)
	case found.Rows > 0:
		result.Repeated = found.Rows
		text += fmt.Sprintf(" as %s; the last %s for each key won\n%s repeated a key, first at line %d, which replaced line %d",
			admin.Count(result.Imported-found.Rows, "key"), noun, admin.Count(found.Rows, noun), found.Line, found.Earlier)
	}
	return in.printResult(result, text+result.skipped(noun))
}

func (r imported) skipped(noun string) string {
	if r.Expired == 0 {
		return ""
	}
	return fmt.Sprintf("\nskipped %s that had expired", admin.Count(r.Expired, noun))
}

// stopped returns the error that says what has and has not been written.
func (r imported) stopped(stop *loader.Stop, noun string) error {
	code, tally := kv.CodeOf(stop.Err), admin.Count(r.Imported, noun)+" imported"
	switch {
	case r.Imported == 0:
	case stop.Through == 0:
		tally += ": all before that line, and none from it on"
	default:
		tally += fmt.Sprintf(": all before that line, and any others from up to line %d", stop.Through)
	}
	if stop.InDoubt > 0 {
		code = kv.UnknownOutcome
		tally += fmt.Sprintf("; %d more may or may not be in", stop.InDoubt)
	}
	return kv.Errorf(code, "import stopped at line %d: %v\n%s%s", stop.Line, stop.Err, tally, r.skipped(noun))
}
