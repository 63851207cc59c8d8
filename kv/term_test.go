package kv

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTermsSortByKindAndThenByValue(t *testing.T) {
	ascending := []string{
		`null`, `false`, `true`, `-1e30`, `-10`, `-9.5`, `-9`, `-0.001`, `0`, `1e-9`, `0.5`, `2`, `10`,
		`9007199254740992`, `9007199254740993`, `1e30`, `""`, `"\u0000"`, `"10"`, `"2"`, `"a"`, `"a\u0000"`, `"ab"`, `"é"`,
	}
	for i := 1; i < len(ascending); i++ {
		// Whatever key follows a term in an entry must not change the order.
		if a, b := ParseTerm(ascending[i-1]), ParseTerm(ascending[i]); a+"\xff\xff" >= b {
			t.Errorf("%s does not sort before %s", ascending[i-1], ascending[i])
		}
	}
}

func TestNumbersCompareAsTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anyNumber := func() (string, *big.Rat) {
		text := fmt.Sprintf("%s%d.%02de%d", []string{"", "-"}[random.IntN(2)], random.IntN(30), random.IntN(3)*25, random.IntN(5)-2)
		value, _ := new(big.Rat).SetString(text)
		return text, value
	}
	for range 20_000 {
		a, x := anyNumber()
		b, y := anyNumber()
		if got := strings.Compare(string(ParseTerm(a)), string(ParseTerm(b))); got != x.Cmp(y) {
			t.Fatalf("%s and %s compare as %d", a, b, got)
		}
	}
}

func TestLongTermsStayDistinctAndBounded(t *testing.T) {
	long := strings.Repeat("\x00", 1<<20)
	if a, b := StringTerm(long+"a"), StringTerm(long+"b"); a == b || len(a)+MaxKeyBytes > maxEntryBytes {
		t.Errorf("the terms have %d bytes, and are equal: %t", len(a), a == b)
	}
}

func TestFieldOfAValue(t *testing.T) {
	for _, c := range []struct {
		field       Field
		value, want string
	}{
		{"a", " \r\n{\"a\": 1.0}\n", `1`},
		{"a", `{"\u0061": "\u00e9"}`, `"é"`},
		{"a", `{"a": null}`, `null`},
		{"a.b", `{"a": {"b": true}}`, `true`},
		{`a\.b`, `{"a.b": 2, "a": {"b": 3}}`, `2`},
		{"*", `{"a": 1, "*": 2}`, `2`},
		{"@this", `{"@this": 2}`, `2`},
		{"a", `{"b": 1}`, ``},
		{"a", `{"a": [1]}`, ``},
		{"a", `{"a": 1`, ``},
		{"a", `{"a": 1} more`, ``},
		{"0", `[1]`, ``},
		{"a", `{"a": 1, "b": ` + strings.Repeat("[", 1<<20), ``},
	} {
		if got := c.field.Of([]byte(c.value)); got != ParseTerm(c.want) {
			t.Errorf("%s of %.40s is %q, want the term of %s", c.field, c.value, got, c.want)
		}
	}
}

func TestTypedQueriesChooseWhatUsersMean(t *testing.T) {
	stored := []string{`true`, `-1`, `7`, `42`, `"42"`, `"7"`, `"ann"`, `"true"`}
	for _, c := range []struct {
		value      *string
		start, end string
		want       string
	}{
		{value: new("42"), want: `42 "42"`},
		{value: new(`"42"`), want: `"42"`},
		{value: new("ann"), want: `"ann"`},
		{value: new("true"), want: `true "true"`},
		{start: "7", want: `7 42`},
		{end: "42", want: `-1 7`},
		{start: "5", end: "b", want: `"7" "ann"`},
		{end: `"7"`, want: `"42"`},
		{want: strings.Join(stored, " ")},
	} {
		bounds, err := ParseQuery(c.value, c.start, c.end)
		got := slices.DeleteFunc(slices.Clone(stored), func(text string) bool {
			return !slices.ContainsFunc(bounds, func(s Sieve) bool { return s.Passes(string(ParseTerm(text)) + "key") })
		})
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%+v chose %v, %v", c, got, err)
		}
	}
}

func FuzzCutTerm(f *testing.F) {
	for _, text := range []string{`null`, `-1e256`, `0`, `2.5e-255`, `"a\u0000\u0001"`, "\x04\xff"} {
		f.Add(text, "\x00\x01\xff\xfe")
	}
	f.Fuzz(func(t *testing.T, text, key string) {
		if term, rest := CutTerm(text); string(term)+rest != text {
			t.Errorf("%q was cut into %q and %q", text, term, rest)
		}
		term := Field("f").Of([]byte(`{"f":` + text + `}`))
		if got, rest := CutTerm(string(term) + key); term != "" && (got != term || rest != key) {
			t.Errorf("the entry of %s and %q was cut into %q and %q", text, key, got, rest)
		}
	})
}
