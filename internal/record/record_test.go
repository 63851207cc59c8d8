package record_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

// readAll returns each record as "key=value", and the error that ended them, with its line.
func readAll(input io.Reader) ([]string, error) { return drain(record.NewReader(input)) }

func drain(reader interface {
	Next() (kv.Row, error)
	Line() int
},
) (records []string, err error) {
	for {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return records, fmt.Errorf("line %d: %w", reader.Line(), err)
		}
		records = append(records, row.Key+"="+string(row.Value))
	}
}

func TestAppend(t *testing.T) {
	for _, c := range []struct {
		key, value string
		keysOnly   bool
		want       string
	}{
		{"a", "b", false, `{"key":"a","value":"b","revision":"17"}`},
		{"a", "", false, `{"key":"a","value":"","revision":"17"}`},
		{"a", "b", true, `{"key":"a","revision":"17"}`},
		{"\xff", "\xc3(", false, `{"key_base64":"/w==","value_base64":"wyg=","revision":"17"}`},
		{"<é€©>", "\"\\\n\r\t\x00\x1b\x7f\u009b\u2028", false,
			`{"key":"<é€©>","value":"\"\\\n\r\t\u0000\u001b\u007f\u009b\u2028","revision":"17"}`},
	} {
		got := record.Append([]byte("kept"), kv.Row{Key: c.key, Value: []byte(c.value), Revision: 17}, c.keysOnly)
		if string(got) != "kept"+c.want {
			t.Errorf("got %s, want kept%s", got, c.want)
		}
	}
}

func checkRoundTrip(t *testing.T, key, value string) {
	line := record.Append(nil, kv.Row{Key: key, Value: []byte(value), Revision: 1}, false)
	if !utf8.Valid(line) || bytes.ContainsFunc(line, unicode.IsControl) {
		t.Fatalf("%q is not plain text", line)
	}
	var standard struct {
		Key, Value  string
		KeyBase64   []byte `json:"key_base64"`
		ValueBase64 []byte `json:"value_base64"`
	}
	err := json.Unmarshal(line, &standard)
	if err != nil || standard.Key+string(standard.KeyBase64) != key || standard.Value+string(standard.ValueBase64) != value {
		t.Fatalf("encoding/json read %s as %q, %v; want %q=%q", line, standard, err, key, value)
	}
	if got, err := readAll(bytes.NewReader(line)); err != nil || !slices.Equal(got, []string{key + "=" + value}) {
		t.Fatalf("read %s as %q, %v; want %q=%q", line, got, err, key, value)
	}
}

func TestAnyBytesSurviveTheTrip(t *testing.T) {
	pieces := []string{
		"a", " ", `"`, `\`, "u", "d83d", `\ud83d`, "\n", "\r", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "€",
		"\ufeff", "\ufffd", "😀", "}", "\xff", "\xc2", "\xed\xa0\x80",
	}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(least int) (text string) {
		for range least + random.IntN(7) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 3000 {
		checkRoundTrip(t, draw(1), draw(0))
	}
}

func TestAnExpirySurvivesTheTrip(t *testing.T) {
	const want = `{"key":"a","value":"","revision":"17","expires":"2027-01-02T12:00:00.000000001Z"}`
	line := record.Append(nil, kv.Row{Key: "a", Revision: 17, Expires: 1798891200000000001}, false)
	if row, err := record.NewReader(bytes.NewReader(line)).Next(); string(line) != want || err != nil || row.Expires != 1798891200000000001 {
		t.Errorf("wrote %s, and read %+v, %v", line, row, err)
	}
}

func TestTheLongestRecordFitsALine(t *testing.T) {
	const escapedBytes = len(`\u0000`)
	frame := record.Append(nil, kv.Row{Revision: ^kv.Revision(0), Expires: 1}, false)
	if longest := len(frame) + escapedBytes*(kv.MaxKeyBytes+kv.MaxValueBytes); longest > record.MaxLineBytes {
		t.Errorf("a record can be %d bytes, over the limit of %d", longest, record.MaxLineBytes)
	}
	checkRoundTrip(t, strings.Repeat("\x00", kv.MaxKeyBytes), strings.Repeat("é\n", 100_000))
}

// FuzzReader checks that whatever is accepted is within the limits, and can be written and read again.
func FuzzReader(f *testing.F) {
	f.Add([]byte(`{"key":"a\ud83d\ude00","value_base64":"/w==","revision":[1,{}]}`))
	f.Add([]byte("\xff\xfe{\x00}\x00\n\x00"))
	f.Fuzz(func(t *testing.T, input []byte) {
		row, err := record.NewReader(bytes.NewReader(input)).Next()
		if code := kv.CodeOf(err); err == nil {
			checkRoundTrip(t, row.Key, string(row.Value))
		} else if !errors.Is(err, io.EOF) && code != kv.Invalid && code != kv.TooLarge {
			t.Errorf("the error %v has the code %v", err, code)
		}
	})
}

func utf16(t *testing.T, order textunicode.Endianness, mark textunicode.BOMPolicy, text string) string {
	encoded, err := textunicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `{"key":"é","value":"😀"}` + "\n" + `{"key":"b","value":""}` + "\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, input := range map[string]string{
		"clean":            clean,
		"CRLF":             windows,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no final newline": strings.TrimSpace(clean),
		"blank lines":      "\n \t\n" + strings.ReplaceAll(clean, "\n", " \n\r\n"),
		"byte order mark":  "\ufeff" + clean,
		"UTF-16LE":         utf16(t, textunicode.LittleEndian, textunicode.UseBOM, windows),
		"UTF-16BE":         utf16(t, textunicode.BigEndian, textunicode.UseBOM, clean),
		"another writer": `{ "revision": 7, "value": "\ud83d\ude00", "k\u0065y": "\u00e9" }` + "\n" +
			`{"key_base64":"Yg==","value_base64":""}`,
	} {
		got, err := readAll(iotest.OneByteReader(strings.NewReader(input)))
		if want := []string{"é=😀", "b="}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		`key,value`:                                   `"key,value" is not a JSON object`,
		`[{"key":"a","value":"b"}]`:                   "is not a JSON object",
		`{"key":"a","value":"b"`:                      "bad JSON (unexpected end",
		`{"key":"a","value":"b"} {}`:                  "bad JSON (invalid character '{'",
		`{"key":"a","value":"b","ttl":1}`:             `unknown field "ttl"`,
		`{"key":"a","value":"b","expires":"soon"}`:    `"expires" must be a time`,
		`{"expires":"9999-01-02T15:04:05Z"}`:          "before the year 2262",
		`{"Key":"a","value":"b"}`:                     `unknown field "Key"`,
		`{"key":"a"}`:                                 `no "value"`,
		`{"value":"a"}`:                               `no "key"`,
		`{"key":"","value":"a"}`:                      "the key is empty",
		`{"key":"a","value":null}`:                    `"value" must be a string`,
		`{"key":1,"value":"a"}`:                       `"key" must be a string`,
		`{"key":"a","key_base64":"YQ==","value":""}`:  `both "key" and "key_base64"`,
		`{"key":"a","value":"b","value":"c"}`:         `both "value" and "value"`,
		`{"key":"a","value_base64":"*"}`:              "not standard, padded base64",
		`{"key":"a","value":"\ud83d"}`:                `\ud83d, half of a surrogate pair`,
		`{"key":"a","value":"\ud83d\u0041"}`:          `\ud83d, half of a surrogate pair`,
		`{"key":"\\ud83d\uDE00","value":""}`:          `\uDE00, half of a surrogate pair`,
		"{\"key\":\"caf\xe9\",\"value\":\"\"}":        "not UTF-8",
		"{\"key\":\"a\",\"value\":\"\"}\r{}":          "carriage return",
		`{"revision":` + strings.Repeat("[", 100_000): "bad JSON",

		`{"value":"","key":"` + strings.Repeat("k", kv.MaxKeyBytes+1) + `"}`:     "the key is 8193 bytes",
		`{"key":"a","value":"` + strings.Repeat("v", kv.MaxValueBytes+1) + `"}`:  "the value is 8388609 bytes",
		utf16(t, textunicode.LittleEndian, textunicode.IgnoreBOM, `{"key":"a"}`): "UTF-16 with no byte order mark",
	} {
		got, err := readAll(strings.NewReader("\ufeff" + `{"key":"a","value":"b"}` + "\n\n" + line + "\n"))
		if len(got) != 1 || err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %d records and %v; want 1, and %q at line 3", line, len(got), err, want)
		}
	}
}

func TestBrokenUTF16IsNotRepaired(t *testing.T) {
	input := utf16(t, textunicode.LittleEndian, textunicode.UseBOM, `{"key":"a","value":"?"}`)
	got, err := readAll(strings.NewReader(strings.Replace(input, "?\x00", "\x3d\xd8", 1)))
	if err == nil || !strings.Contains(err.Error(), "line 1: the line has broken UTF-16") {
		t.Errorf("got %q, %v", got, err)
	}
}

type endlessLine struct{}

func (endlessLine) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	if _, err := record.NewLines(endlessLine{}, 1<<20).Next(); kv.CodeOf(err) != kv.TooLarge {
		t.Errorf("got %v, want a line that is too large", err)
	}
}

func TestAFailedReadDoesNotEndALine(t *testing.T) {
	broken := errors.New("broken")
	for _, before := range []string{"", "half a key"} {
		lines := record.NewLines(io.MultiReader(strings.NewReader(before), iotest.ErrReader(broken)), 100)
		if line, err := lines.Next(); !errors.Is(err, broken) || lines.Line() != 1 {
			t.Errorf("after %q: got %q, %v at line %d", before, line, err, lines.Line())
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	row := kv.Row{Key: "user/000012345", Value: bytes.Repeat([]byte("abcdefgh"), 32), Revision: 1798891200000000001}
	var line []byte
	for b.Loop() {
		line = record.Append(line[:0], row, false)
	}
	b.SetBytes(int64(len(line)))
}
