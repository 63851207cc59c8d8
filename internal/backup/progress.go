package backup

// Progress is told of each step as it begins, such as "loading orders", and now and then of the keys that it has done.
type Progress func(step string, keys int64)

const reportEvery = 1024

// begin reports a step, and returns what to call for each of its keys.
func (p Progress) begin(step string) (count func()) {
	var keys int64
	p(step, 0)
	return func() {
		if keys++; keys%reportEvery == 0 {
			p(step, keys)
		}
	}
}
