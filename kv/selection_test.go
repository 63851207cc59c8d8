package kv

import "testing"

func TestAPageGoesOnPastAFoldedKeyThatLacksThePrefix(t *testing.T) {
	if got := (Selection{}).After("b/c/", "a/", "/", false); got.Start != "b/c0" {
		t.Errorf("the next page starts at %q", got.Start)
	}
}
