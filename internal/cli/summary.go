package cli

import (
	"fmt"
	"strings"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// maxSummaryItems keeps the summary of a large cluster to one screen.
const maxSummaryItems = 8

// summary is lines of text, with labels in a column on their left.
type summary struct {
	lines []string
}

func (s *summary) add(label, format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf("%-9s", label)+fmt.Sprintf(format, args...))
}

func (s *summary) String() string { return strings.Join(s.lines, "\n") }

// addItems lists the first few of total items, and names a command that has more.
func addItems[T any](s *summary, items []T, total int, command string, describe func(T) string) {
	shown := min(len(items), maxSummaryItems)
	for _, item := range items[:shown] {
		s.add("", "%s", describe(item))
	}
	if total > shown {
		s.add("", "and %d more: see '%s'", total-shown, command)
	}
}

func (s *summary) addUnmet(unmet []kv.Unmet, total int, command string) {
	if total == 0 {
		return
	}
	s.add("unmet", "%s cannot be placed as the settings ask", admin.Count(total, "range"))
	addItems(s, unmet, total, command, func(u kv.Unmet) string { return fmt.Sprintf("range %d: %s", u.Range, printable(u.Reason)) })
}
