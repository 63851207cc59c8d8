package record

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"github.com/rangekv/rangekv/kv"
)

func FuzzAPlainRecordIsReadAsAnyOther(f *testing.F) {
	for _, seed := range []string{
		`{"key":"a","value":""}`, `{"key":"é\/","value":"{\"a\":\"\\\n\r\t\"}","revision":"17"}`, `{"key":"a","value":"\u0041"}`,
		"{\"key\":\"a\",\"value\":\"\t\"}", `{"key":"a","value":"b"}}`, `{"key":"a","value":"b\"}`, `{"key":"a","value":"b",`,
		`{"key":"a","value":"b","revision":"1","expires":"2027-01-02T15:04:05Z"}`, `{"key":"a","value":"\x"}`,
		`{"key_base64":"/w==","value_base64":"AP8="}`, `{"key":"a","value_base64":"\/w=="}`, `{"key":"a","value_base64":"AP8"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if got, ok := parsePlain(line); ok && utf8.Valid(line) && !bytes.ContainsAny(line, "\r\n") {
			want, err := parseAny(line)
			if err != nil || got.Key != want.Key || !bytes.Equal(got.Value, want.Value) || got.Expires != want.Expires {
				t.Errorf("read %q as %+v, want %+v, %v", line, got, want, err)
			}
		}
	})
}

func TestWhatExportWritesIsPlain(t *testing.T) {
	for _, row := range []kv.Row{{Key: "user/é", Value: []byte("{\"name\":\"a\\b\"}\r\n\t")}, {Key: "\xff", Value: []byte{0, 0xfe}}} {
		if got, ok := parsePlain(Append(nil, row, false)); !ok || got.Key != row.Key || !bytes.Equal(got.Value, row.Value) {
			t.Errorf("got %+v, %v", got, ok)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	line := Append(nil, kv.Row{Key: "user/000012345", Value: bytes.Repeat([]byte("abcdefgh"), 32), Revision: 1798891200000000001}, false)
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		if _, err := parse(line); err != nil {
			b.Fatal(err)
		}
	}
}
