package gateway

import (
	"net/http"
	"net/url"
	"reflect"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

// refused also checks that the error blames the request.
func refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && kv.CodeOf(err) != kv.Invalid {
		t.Errorf("%v has the code %v", err, kv.CodeOf(err))
	}
	return err != nil
}

func FuzzPathQueryAndTag(f *testing.F) {
	f.Add("default/a//b%2F%00", "at=5&limit=-1", `"17"`)
	f.Add("/key", "at=1&at=2", "*")
	f.Add("a%zz/b", "other=%", `W/"1", "2"`)
	f.Fuzz(func(t *testing.T, path, rawQuery, header string) {
		if keyspace, key, err := parsePath(path); !refused(t, err) {
			if gotKeyspace, gotKey, _ := parsePath(url.PathEscape(keyspace) + "/" + url.PathEscape(key)); gotKeyspace != keyspace || gotKey != key {
				t.Errorf("%q and %q came back as %q and %q", keyspace, key, gotKeyspace, gotKey)
			}
		}
		accepted := []string{"at", "limit"}
		if q, err := parseQuery(rawQuery, accepted); !refused(t, err) && len(q.Values) > 0 {
			if again, _ := parseQuery(q.Encode(), accepted); !reflect.DeepEqual(again, q) {
				t.Errorf("%v came back as %v", q, again)
			}
		}
		if got, err := parseTag(http.Header{"If-Match": {header}}, "If-Match"); !refused(t, err) && !got.wildcard {
			if again, _ := parseTag(http.Header{"If-Match": {formatTag(got.revision)}}, "If-Match"); again != got {
				t.Errorf("%v came back as %v", got, again)
			}
		}
	})
}
