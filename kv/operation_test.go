package kv

import (
	"strings"
	"testing"
)

func TestARefusedDeletionOfASpanIsNamedByItsStart(t *testing.T) {
	step, err := Operation{Op: OpErase, Keys: Selection{Start: "z", End: "a"}}.In(Default)
	if CodeOf(err) != Invalid {
		t.Fatalf("a span that ends before it starts gave %v", err)
	}
	if said := Blame([]Step{step}, 0, err).Error(); !strings.Contains(said, `delete from "z"`) {
		t.Errorf("the error is %q", said)
	}
}
