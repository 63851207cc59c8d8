package gateway

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// tag is the value of If-Match or If-None-Match. The zero tag is a header that
// was not given, and matches nothing.
type tag struct {
	wildcard bool
	revision kv.Revision
}

func formatTag(revision kv.Revision) string {
	return `"` + strconv.FormatUint(uint64(revision), 10) + `"`
}

// parseTag also takes a revision without its quotes, which shells tend to eat.
func parseTag(header http.Header, name string) (tag, error) {
	values := header.Values(name)
	if len(values) == 0 {
		return tag{}, nil
	}
	text := strings.Join(values, ", ")
	if text == "*" {
		return tag{wildcard: true}, nil
	}
	revision, ok := parseRevision(strings.Trim(text, `"`))
	if !ok {
		return tag{}, kv.Errorf(kv.Invalid, "the header %s is %.80q: it must be * or one revision, as in an ETag", name, text)
	}
	return tag{revision: revision}, nil
}

func (t tag) given() bool { return t != tag{} }

// matches reports whether the tag names a key that exists at a revision.
func (t tag) matches(revision kv.Revision) bool {
	return t.wildcard || t.given() && t.revision == revision
}
