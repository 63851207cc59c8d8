package session

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func FuzzSnapshotID(f *testing.F) {
	for _, seed := range []string{"0123456789abcdeF", "1798891200000000001", "+123456789abcdef", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if number, err := parseSnapshotID(id); kv.CodeOf(err) != kv.Invalid && !strings.EqualFold(fmt.Sprintf("%016x", number), id) {
			t.Errorf("%q gave %x, %v", id, number, err)
		}
	})
}
