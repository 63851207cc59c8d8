package kv

import (
	"errors"
	"strings"
	"testing"
)

func TestASettingReadsBackInAFormThatCanBeSet(t *testing.T) {
	for _, c := range [][3]string{
		{"history", "90m", "1h30m"}, {"history", "3600s", "1h"}, {"history", "10m10s", "10m10s"}, {"node.lease", "250ms", "250ms"},
		{"range.max_bytes", "4 MiB", "4MiB"}, {"range.max_bytes", "1MB", "1000000"}, {"rebalance.paused", "1", "true"},
	} {
		first, second := DefaultSettings(), DefaultSettings()
		err := errors.Join(first.Set(c[0], c[1]), second.Set(c[0], c[2]))
		if shown, _ := first.Get(c[0]); err != nil || shown.Value != c[2] || first != second || first == DefaultSettings() {
			t.Errorf("%v reads back as %q, with %v", c, shown.Value, err)
		}
	}
}

func TestABadSettingIsNamedAndChangesNothing(t *testing.T) {
	for _, c := range [][2]string{
		{"history", "999ms"}, {"history", "5"}, {"node.lease", "31s"}, {"range.max_bytes", "16383"}, {"range.max_bytes", "99EiB"},
		{"range.busy_rate", "-1"}, {"rebalance.paused", "maybe"}, {"replicas", "8"}, {"colour", "red"},
	} {
		s := DefaultSettings()
		if err := s.Set(c[0], c[1]); CodeOf(err) != Invalid || !strings.Contains(err.Error(), c[0]) || s != DefaultSettings() {
			t.Errorf("%v gave %v and %+v", c, err, s)
		}
	}
}
