package record_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	textunicode "golang.org/x/text/encoding/unicode"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func readTable(input string, delimiter rune) ([]string, error) {
	return drain(record.NewTable(strings.NewReader(input), "id", delimiter))
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const (
		header = "name,id,note\n"
		body   = "Zoë,007,\"a, b; \"\"c\"\"\"\n Bo ,1.50,\"two\n\nlines\"\n,=1+1,\n"
		clean  = header + body
	)
	want := []string{
		`007={"name":"Zoë","id":"007","note":"a, b; \"c\""}`,
		`1.50={"name":" Bo ","id":"1.50","note":"two\n\nlines"}`,
		`=1+1={"name":"","id":"=1+1","note":""}`,
	}
	with := func(delimiter string) string {
		return strings.NewReplacer(", ", ", ", ",", delimiter).Replace(clean)
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, input := range map[string]string{
		"clean":               clean,
		"semicolons":          with(";"),
		"tabs":                with("\t"),
		"bars":                with("|"),
		"a sep line":          "sep=:\n" + with(":"),
		"a quoted sep line":   "\ufeff\"SEP=;\"\r\n" + with(";"),
		"CRLF":                windows,
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"CR, but LF in cells": strings.NewReplacer("two\n\n", "two\n\n", "\n", "\r").Replace(clean),
		"CR at length":        strings.ReplaceAll(header+strings.Repeat(",,\n", 30_000)+body, "\n", "\r"),
		"CRLF twice over":     strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"no final newline":    strings.TrimSuffix(clean, "\n"),
		"byte order mark":     "\ufeff\"name\",\"id\",\"note\"\n" + body,
		"UTF-16LE":            utf16(t, textunicode.LittleEndian, textunicode.UseBOM, strings.ReplaceAll(with("\t"), "\n", "\r\n")),
		"UTF-16BE":            utf16(t, textunicode.BigEndian, textunicode.UseBOM, clean),
		"titles":              "People by id, 2027,,\n,,\n\n# made on Monday; by hand\n" + clean,
		"a title of lines":    "\"People by\nid\n\",,\n" + clean,
		"a title of inches":   "12\" pizzas\n" + clean,
		"a title left open":   "\"People\n" + clean,
		"empty rows":          header + ",,\n\n \t\n\"\",\"\"\n" + body + " , ,,,\n\n",
		"another case":        "name,ID,note\n" + body,
		"padded names":        "name , Id\u00a0,\" note\n\"\n" + body,
		"columns of nothing":  ",name,id,note,\n,Zoë,007,\"a, b; \"\"c\"\"\",\n, Bo ,1.50,\"two\n\nlines\",\n,,=1+1,,\n",
	} {
		got, err := drain(record.NewTable(iotest.OneByteReader(strings.NewReader(input)), "id", 0))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestTablesThatOnlyLookAmbiguous(t *testing.T) {
	for _, c := range []struct {
		input     string
		delimiter rune
		want      string
	}{
		{input: "id;price, net\na;1,50\n", want: `a={"id":"a","price, net":"1,50"}`},
		{input: "ID,id\na,b\n", want: `b={"ID":"a","id":"b"}`},
		{input: "id\n\"a;b\"\n", want: `a;b={"id":"a;b"}`},
		{input: "id\na;b\n", delimiter: ',', want: `a;b={"id":"a;b"}`},
		{input: "id,a;id\n1,2;3\n", delimiter: ';', want: `3={"id,a":"1,2","id":"3"}`},
		{input: "id,\"a\n\"\"b\"\n k ,\"c\rd\\\x1b\"\n", want: ` k ={"id":" k ","a\n\"b":"c\rd\\\u001b"}`},
		{input: "id, n\na, 1\nTotal, 1\n", want: `a={"id":"a","n":" 1"}` + "\n" + `Total={"id":"Total","n":" 1"}`},
		{input: "id,name\n"},
	} {
		if got, err := readTable(c.input, c.delimiter); err != nil || strings.Join(got, "\n") != c.want {
			t.Errorf("%q: got %q, %v; want %s", c.input, got, err, c.want)
		}
	}
}

func TestWhatIsAmbiguousInATableIsNamedWithItsLine(t *testing.T) {
	const begun = "Title\nid,name\n1,\"a\nb\"\n\n"
	for input, want := range map[string]string{
		"":                                     `line 1: no row has the column "id", or any other`,
		"Title,,,\nkey,name\n1,a\n":            `line 2: no row has the column "id": this line has "key" "name"`,
		"\nid,na\"me\n1,a\n":                   "line 2: there is a stray quote at byte 6",
		`{"key":"id","value":"b"}`:             "line 1: the line is JSON, and --key is for CSV",
		"\nid,name, name\n":                    `line 2: columns 2 and 3 are both named "name"`,
		"id,id\n":                              `line 1: columns 1 and 2 are both named "id"`,
		"ID,Id\n":                              `line 1: the columns "ID" and "Id" could each be the key`,
		"id,a;id\n":                            `line 1: the header has the column "id" whether ',' or ';' divides it`,
		"id,name\r1,a\n":                       "line 1: the line has a carriage return",
		",id\n0,a\n":                           `line 2: column 1 has "0", but no name in the header at line 1`,
		"ID\nid;name\n":                        `line 2: "id;name" may be several cells, and the header at line 1 has one`,
		"i\x00d\x00\n\x00":                     "line 1: the line has a NUL byte",
		begun + "2\n":                          "line 6: the row has only 1 of the 2 cells that the header at line 2 has",
		begun + "2,Smith,\n":                   "line 6: the row has 3 cells, and the header at line 2 only 2",
		begun + " ,a\n":                        "line 6: the key is empty",
		begun + "\ufeffID,name\n":              "line 6: the row repeats the header at line 2",
		begun + "2,12\" pizza\n3,a\n":          "line 6: there is a stray quote at byte 5",
		begun + "2,\"a\" b\n":                  "line 6: there is a stray quote",
		begun + "2,\"a\n3,b\n":                 "line 6: a quote is opened in this row, and never closed",
		begun + "2,\"a\n3,\"b\"\n":             "line 6: quotes carry this row on to line 7, where there is a stray quote",
		begun + "2,caf\xe9\n":                  "line 6: the line is not UTF-8",
		begun + "2,\"a\ncaf\xe9\"\n":           "line 6: quotes carry this row on to line 7, where the line is not UTF-8",
		begun + "2,a\r3,b\n":                   "line 6: the line has a carriage return",
		strings.Repeat("a,b\n", 1000) + "id\n": "line 1: no row in the first 1000 lines has the column",
		begun + strings.Repeat("k", 8193) + ",a\n":       "line 6: the key is 8193 bytes",
		begun + "2," + strings.Repeat("\x01", 1_400_000): "line 6: the value is 8400020 bytes",
	} {
		got, err := readTable(input, 0)
		if err == nil || !strings.HasPrefix(err.Error(), want) || len(got) != strings.Count(input, begun) {
			t.Errorf("%.60q: got %d rows and %v; want %s", input, len(got), err, want)
		}
	}
}

type endlessLines struct{}

func (endlessLines) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", 999)+"\n"), nil }

func TestAnOpenQuoteDoesNotSwallowAStream(t *testing.T) {
	_, err := drain(record.NewTable(io.MultiReader(strings.NewReader("id\n\""), endlessLines{}), "id", 0))
	if err == nil || !strings.HasPrefix(err.Error(), "line 2: ") || !strings.Contains(err.Error(), "a quote that is not closed") {
		t.Errorf("got %v", err)
	}
}

func TestARowIsReturnedBeforeTheNextIsRead(t *testing.T) {
	stalled := errors.New("stalled")
	table := record.NewTable(io.MultiReader(strings.NewReader("Title\nid;n\na;1\n"), iotest.ErrReader(stalled)), "id", 0)
	if got, err := drain(table); len(got) != 1 || err == nil || err.Error() != "line 4: stalled" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnyCellsAreStoredUnaltered(t *testing.T) {
	pieces := []string{"a", " ", `"`, `\`, ",", ";", "\t", "|", "\n", "\rx", "€", "\u2028", "\ufeff", "0", "sep=;", "id"}
	random := rand.New(rand.NewPCG(7, 8))
	draw := func() (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for _, delimiter := range ",;\t|" {
		rows := [][]string{{"a", "id", "b"}}
		for range 300 {
			rows = append(rows, []string{draw(), "k" + draw(), draw()})
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = delimiter
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		table := record.NewTable(strings.NewReader(text.String()), "id", 0)
		for _, want := range rows[1:] {
			var got map[string]string
			row, err := table.Next()
			if err != nil || json.Unmarshal(row.Value, &got) != nil || row.Key != want[1] || !slices.Equal([]string{got["a"], got["id"], got["b"]}, want) {
				t.Fatalf("with %q: read %q as %q=%s, %v", delimiter, want, row.Key, row.Value, err)
			}
		}
	}
}

// FuzzTable checks that each row is an object that has its key, on a later line than the last.
func FuzzTable(f *testing.F) {
	f.Add([]byte("sep=;\r\n\"Title\n\";\nID;;\"a\"\"\"\n1;;\"b\nc\"\n;;\n2;;\"\n"))
	f.Add([]byte("\xff\xfei\x00d\x00\n\x00a\x00"))
	f.Add([]byte("\"a\n\r\r\n\"b\nid\n\r\r\n1"))
	f.Fuzz(func(t *testing.T, input []byte) {
		table := record.NewTable(strings.NewReader(string(input)), "id", 0)
		for line := 0; ; line = table.Line() {
			row, err := table.Next()
			if code := kv.CodeOf(err); errors.Is(err, io.EOF) || code == kv.Invalid || code == kv.TooLarge {
				return
			}
			var cells map[string]string
			if err != nil || json.Unmarshal(row.Value, &cells) != nil || cells["id"] != row.Key || table.Line() <= line {
				t.Fatalf("got %q=%s, %v at line %d", row.Key, row.Value, err, table.Line())
			}
		}
	})
}
