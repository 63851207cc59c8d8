package kv

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
)

var momentNow = time.Unix(1_800_000_000, 0)

func TestParseMoment(t *testing.T) {
	for text, want := range map[string]Revision{
		"42":                             42,
		"30s ago":                        1_799_999_970e9,
		"1970-01-01T01:00:02.5+01:00":    2.5e9,
		"1969-01-01T00:00:00Z":           1,
		"2000000h ago":                   1,
		"9999-12-31T23:59:59.999999999Z": math.MaxInt64,
		"0":                              0,
		"30s":                            0,
		"30 ago":                         0,
		"":                               0,
	} {
		if got, err := ParseMoment(text, momentNow); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"1", "0", "18446744073709551616", "30s ago", "-1h ago", " ago", "2027-01-02T15:04:05.5+01:00", "0000-01-01T00:00:00Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		revision, err := ParseMoment(text, momentNow)
		if err != nil {
			if CodeOf(err) != Invalid || revision != 0 {
				t.Fatalf("%q gave %d and %v", text, revision, err)
			}
			return
		}
		// Zero would read the present, instead of the moment asked for.
		if again, err := ParseMoment(strconv.FormatUint(uint64(revision), 10), momentNow); revision == 0 || again != revision {
			t.Fatalf("%q gave %d, which reads back as %d, %v", text, revision, again, err)
		}
		later, err := ParseMoment(text, momentNow.Add(time.Hour))
		if relative := strings.HasSuffix(text, " ago"); err != nil || later < revision || later != revision && !relative {
			t.Fatalf("%q gave %d, and an hour later %d, %v", text, revision, later, err)
		}
	})
}
