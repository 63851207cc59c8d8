package kv

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Stored keys depend on these, so they may never change.
func TestTheDocumentedVectorsHold(t *testing.T) {
	page, err := os.ReadFile("../docs/schemes.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{{"a", ""}, {"user/1", ""}, {"user/2", ""}, {"user/1", "/"}, {"user/2/x", "/"}, {"/x", "/"}, {"user", "/"}, {"a::b", "::"}, {"Zoë", ""}} {
		key, separator := c[0], c[1]
		hashed, shown := key, ""
		if separator != "" {
			hashed, _, _ = strings.Cut(key, separator)
			shown = "`" + separator + "`"
		}
		partition := func(scheme string, buckets int) int {
			return (&KeyspaceSpec{Scheme: scheme, Buckets: buckets, Separator: separator}).Partition(key)
		}
		row := fmt.Sprintf("| `%s` | %s | `%016x` | %d | %d | %d |", key, shown, Hash(hashed), partition(HashScheme, 0), partition(HashScheme, 100), partition(RingScheme, 0))
		if !strings.Contains(string(page), row) {
			t.Errorf("the page lacks\n%s", row)
		}
	}
}
