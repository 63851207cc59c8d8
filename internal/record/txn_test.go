package record_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func FuzzReadTxn(f *testing.F) {
	f.Add("\ufeff" + `{"if":[{"key":"a","revision":"17"}],"then":[{"op":"incr","key_base64":"/w==","by":-5},{"op":"delete_span","prefix":"p"}]}`)
	f.Add(`{"then":[{"op":"put","key":"a","key":"b","value":1,"ttl":"-1s"}],"else":[]}`)
	f.Fuzz(func(t *testing.T, text string) {
		operations, err := record.ReadTxn(strings.NewReader(text))
		if code := kv.CodeOf(err); code != kv.OK && code != kv.Invalid && code != kv.TooLarge {
			t.Fatalf("the error is %v", err)
		}
		if answer := record.AppendResults(nil, operations, 1, make([]kv.Row, len(operations))); !json.Valid(answer) {
			t.Errorf("the answer is %q", answer)
		}
	})
}
