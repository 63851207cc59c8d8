package access

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

func TestAnErrandCarriesEveryOptionOfAScan(t *testing.T) {
	sent := &errand{kind: queryErrand, keyspace: "k", index: "x", start: "a", end: "\xff", key: "b", terms: []kv.Sieve{{Low: "l", High: "h"}}, count: 3, txn: []byte("t")}
	for field, value := range reflect.ValueOf(&sent.scan).Elem().Fields() {
		switch {
		case slices.Contains([]string{"Region", "Index", "Schema"}, field.Name): // the node works these out
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		case value.Kind() == reflect.String:
			value.SetString(field.Name)
		default:
			value.Set(reflect.ValueOf(field.Index[0]).Convert(field.Type))
		}
	}
	if got, err := openErrand(&kv.Request{Op: kv.OpFetch, Value: sent.encode()}); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v; want %+v", got, err, sent)
	}
}

func FuzzErrand(f *testing.F) {
	f.Add((&errand{kind: scanErrand, keyspace: "default", start: "a", scan: route.Scan{Limit: 5, Reverse: true}}).encode())
	f.Add((&errand{kind: queryErrand, index: "x", terms: make([]kv.Sieve, maxTerms+1)}).encode())
	f.Add((&errand{kind: commitErrand, txn: new(kv.Txn).Append(nil)}).encode())
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		openPart(&kv.Reply{Value: data})
		for _, op := range []kv.Op{kv.OpFetch, kv.OpCommit} {
			if e, err := openErrand(&kv.Request{Op: op, Value: data}); err == nil {
				if again, err := openErrand(&kv.Request{Op: op, Value: e.encode()}); err != nil || !reflect.DeepEqual(again, e) {
					t.Errorf("%+v came back as %+v, %v", e, again, err)
				}
			}
		}
	})
}

func TestAWatchIsToldInPartsThatEndWithARevision(t *testing.T) {
	half := []byte(strings.Repeat("v", partBytes/2))
	var changes []kv.Change
	for i, revision := range []kv.Revision{10, 20, 20, 20, 30} {
		changes = append(changes, kv.Change{Key: "k", Value: half, Revision: revision, More: i == 1 || i == 2})
	}
	reply, rest := nextChanges(changes, 40)
	if more, _ := openPart(&reply); more != 0 || reply.Revision != 29 || len(rest) != 1 {
		t.Errorf("the first part is through %d with more=%d, and leaves %d; want 29, 0 and 1", reply.Revision, more, len(rest))
	}
	if reply, rest = nextChanges(rest, 40); reply.Revision != 40 || len(rest) != 0 {
		t.Errorf("the last part is through %d, and leaves %d", reply.Revision, len(rest))
	}
}
