package admin

import "github.com/dustin/go-humanize"

// Count returns a phrase such as "1 record" or "2,048 records".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
