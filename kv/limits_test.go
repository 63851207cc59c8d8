package kv

import (
	"strings"
	"testing"
)

func TestRequestsAreCheckedAtTheirLimits(t *testing.T) {
	key := DefaultKeyspace.Key
	longest, value := key(strings.Repeat("k", MaxKeyBytes)), make([]byte, MaxValueBytes+1)
	for name, c := range map[string]struct {
		request Request
		want    Code
	}{
		"the largest write":          {Request{Op: OpPut, Key: longest, Value: value[1:]}, OK},
		"a key too long":             {Request{Op: OpGet, Key: longest + "k"}, TooLarge},
		"a value too large":          {Request{Op: OpPut, Key: key("k"), Value: value}, TooLarge},
		"an empty key":               {Request{Op: OpPut, Key: key("")}, Invalid},
		"no keyspace":                {Request{Op: OpGet, Key: "k"}, Invalid},
		"the system keyspace":        {Request{Op: OpPut, Key: SystemKeyspace.Key("ceiling")}, Invalid},
		"a scan after the longest":   {Request{Op: OpScan, Key: longest + "\x00", End: key("z")}, OK},
		"a scan with a bound beyond": {Request{Op: OpScan, Key: key(""), End: longest + "kk"}, TooLarge},
		"a scan with no end":         {Request{Op: OpScan, Key: key("a")}, Invalid},
		"a scan that ends first":     {Request{Op: OpScan, Key: key("b"), End: key("a")}, Invalid},
		"a negative limit":           {Request{Op: OpScan, Key: key("a"), End: key("b"), Limit: -1}, Invalid},
	} {
		if err := c.request.Check(); CodeOf(err) != c.want {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestPrefixEndCarriesPastTheHighestByte(t *testing.T) {
	for prefix, want := range map[string]string{"": "", "a": "b", "a\x7f": "a\x80", "a\xff\xff": "b", "\xff": ""} {
		if got := PrefixEnd(prefix); got != want {
			t.Errorf("%q ends at %q, want %q", prefix, got, want)
		}
	}
}
