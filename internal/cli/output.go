package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// printJSON writes value as one line.
func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printResult writes value with --json, and otherwise the line of text.
func (in *invocation) printResult(value any, text string) error {
	if in.json {
		return printJSON(in.out, value)
	}
	_, err := fmt.Fprintln(in.out, text)
	return err
}

// printList writes the items as JSON Lines with --json, and otherwise as a
// table. The header and each row have tabs between their cells.
func printList[T any](in *invocation, items []T, header string, row func(T) string) error {
	if in.json {
		for _, item := range items {
			if err := printJSON(in.out, item); err != nil {
				return err
			}
		}
		return nil
	}
	table := newTable(in.out)
	fmt.Fprintln(table, header)
	for _, item := range items {
		fmt.Fprintln(table, row(item))
	}
	return table.Flush()
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// printable returns a user's bytes as they are if they are plain text, and
// otherwise quoted, so that they can neither command a terminal nor break a
// row. Whatever starts with a quotation mark has been quoted.
func printable(data string) string {
	unprintable := func(r rune) bool { return !strconv.IsGraphic(r) }
	if strings.HasPrefix(data, `"`) || !utf8.ValidString(data) || strings.ContainsFunc(data, unprintable) {
		return strconv.QuoteToGraphic(data)
	}
	return data
}

func formatSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func formatShare(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// maxKeyRunes keeps one long key from widening every row of a table.
const maxKeyRunes = 48

func formatKey(userKey string) string {
	text := []rune(printable(userKey))
	if len(text) > maxKeyRunes {
		return string(text[:maxKeyRunes]) + "…"
	}
	return string(text)
}

// printCreated reports on a command that makes something unless it exists.
func (in *invocation) printCreated(what string, created bool) error {
	text := what + " already exists"
	if created {
		text = "created " + what
	}
	return in.printResult(map[string]bool{"created": created}, text)
}

// orDash returns a table's cell for a value that may be unset.
func orDash[T comparable](value T) string {
	if value == *new(T) {
		return "-"
	}
	return fmt.Sprint(value)
}
