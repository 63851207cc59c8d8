package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/rangekv/rangekv/kv"
)

// maxFields is more than any object has.
const maxFields = 32

// object hands out the fields of a JSON object, and keeps the first failure in err.
type object struct {
	left map[string]gjson.Result
	err  error
}

func objectOf(value gjson.Result) *object {
	o := &object{left: map[string]gjson.Result{}}
	if !value.IsObject() {
		o.refuse("%.40q is not a JSON object", value.Raw)
		return o
	}
	for name, content := range value.ForEach {
		if _, repeated := o.left[name.Str]; repeated {
			o.refuse("the field %.80q is given twice", name.Str)
		}
		if o.left[name.Str] = content; len(o.left) > maxFields {
			break // some are unknown, which finish reports
		}
	}
	return o
}

func (o *object) refuse(format string, args ...any) {
	o.err = cmp.Or(o.err, kv.Errorf(kv.Invalid, format, args...))
}

// finish refuses any field that has not been taken.
func (o *object) finish() error {
	if len(o.left) > 0 {
		o.refuse("the field %.80q does not belong here", slices.Min(slices.Collect(maps.Keys(o.left))))
	}
	return o.err
}

func (o *object) take(name string) (gjson.Result, bool) {
	content, given := o.left[name]
	delete(o.left, name)
	return content, given
}

func (o *object) typed(name, want string, is func(gjson.Result) bool) gjson.Result {
	content, given := o.take(name)
	if given && !is(content) {
		o.refuse("%q must be %s, not %.40q", name, want, content.Raw)
	}
	return content
}

func (o *object) list(name string) (items []gjson.Result) {
	for _, item := range o.typed(name, "a list", gjson.Result.IsArray).ForEach {
		if items = append(items, item); len(items) > kv.MaxTxnSteps {
			o.err = cmp.Or(o.err, kv.Errorf(kv.TooLarge, "the transaction has over %d operations, which is the limit", kv.MaxTxnSteps))
			break
		}
	}
	return items
}

func (o *object) flag(name string) bool {
	return o.typed(name, "true or false", gjson.Result.IsBool).Bool()
}

func (o *object) text(name string) string {
	return o.typed(name, "a string", func(r gjson.Result) bool { return r.Type == gjson.String }).Str
}

// bytes takes a field that may be in base64.
func (o *object) bytes(name string) (f field) {
	for _, name := range []string{name, name + base64Suffix} {
		if content, given := o.take(name); given {
			o.err = cmp.Or(o.err, f.set(name, content))
		}
	}
	return f
}

func (o *object) needed(name string) []byte {
	f := o.bytes(name)
	if f.name == "" {
		o.refuse("it has no %q or %q", name, name+base64Suffix)
	}
	return f.data
}
