package kv

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// MaxReplicas bounds the replicas of a range.
const MaxReplicas = 7

// Settings apply to a whole cluster.
type Settings struct {
	RangeMaxBytes int64         `json:"range.max_bytes"`
	RangeBusyRate int64         `json:"range.busy_rate"`
	History       time.Duration `json:"history"`
	Lease         time.Duration `json:"node.lease"`
	DeadAfter     time.Duration `json:"node.dead_after"`
	Replicas      int64         `json:"replicas"`
	Survive       Level         `json:"survive"`
	// SurviveWidens is set while Survive follows what the localities allow.
	SurviveWidens   bool          `json:"survive.widens"`
	CoolAfter       time.Duration `json:"range.cool_after"`
	RebalancePaused bool          `json:"rebalance.paused"`
	UpgradeHeld     bool          `json:"upgrade.held"`
	// Replaces, unless empty, is a lost cluster that this one has taken over from.
	Replaces string `json:"cluster.replaces,omitempty"`
}

// DefaultSettings returns the settings of a new cluster.
func DefaultSettings() Settings {
	return Settings{
		RangeMaxBytes: 256 << 20,
		RangeBusyRate: 1000,
		CoolAfter:     5 * time.Minute,
		History:       5 * time.Minute,
		Lease:         500 * time.Millisecond,
		DeadAfter:     5 * time.Minute,
		Replicas:      3,
		Survive:       NodeLevel,
	}
}

// Setting is one setting, as users read and write it.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Help  string `json:"help,omitempty"`
}

// field joins a setting's text to where it is stored.
type field struct {
	name, help string
	text       textual
}

type textual struct {
	value string
	set   func(string) error
}

func (s *Settings) fields() []field {
	const day = 24 * time.Hour
	return []field{
		{"cluster.replaces", "a lost cluster, whose nodes stop for good if they reach this one", s.replaces()},
		{"history", "how long old versions stay readable",
			bounded(&s.History, time.Second, 30*day, time.ParseDuration, formatDuration)},
		{"node.dead_after", "how long a silent node is only suspect",
			bounded(&s.DeadAfter, time.Second, 30*day, time.ParseDuration, formatDuration)},
		{"node.lease", "how long a silent leader keeps its ranges",
			bounded(&s.Lease, 250*time.Millisecond, 30*time.Second, time.ParseDuration, formatDuration)},
		{"range.busy_rate", "requests a second from which a range counts as busy",
			bounded(&s.RangeBusyRate, 1, math.MaxInt32, parseCount, formatCount)},
		{"range.cool_after", "how long small ranges must stay quiet before they merge",
			bounded(&s.CoolAfter, time.Second, 30*day, time.ParseDuration, formatDuration)},
		{"range.max_bytes", "bytes of live keys and values above which a range splits",
			bounded(&s.RangeMaxBytes, 16<<10, 64<<30, ParseBytes, formatBytes)},
		{"rebalance.paused", "whether the rebalancer does nothing but repair", flag(&s.RebalancePaused)},
		{"replicas", "copies of each range", bounded(&s.Replicas, 1, MaxReplicas, parseCount, formatCount)},
		{"survive", "the failure that a quorum of each range outlives; auto is the widest possible", s.survive()},
		{"upgrade.held", "whether the protocol stays as it is, so that nodes can go back to the release before", flag(&s.UpgradeHeld)},
	}
}

// List returns every setting, by name.
func (s Settings) List() []Setting {
	var list []Setting
	for _, f := range s.fields() {
		list = append(list, Setting{Name: f.name, Value: f.text.value, Help: f.help})
	}
	return list
}

// Get returns one setting.
func (s Settings) Get(name string) (Setting, error) {
	f, err := s.field(name)
	return Setting{Name: f.name, Value: f.text.value, Help: f.help}, err
}

// Set changes one setting, or changes nothing and says why.
func (s *Settings) Set(name, value string) error {
	f, err := s.field(name)
	if err != nil {
		return err
	}
	if err := f.text.set(value); err != nil {
		return Errorf(Invalid, "%s cannot be %.80q: %v", name, value, err)
	}
	return nil
}

func (s *Settings) field(name string) (field, error) {
	var names []string
	for _, f := range s.fields() {
		if f.name == name {
			return f, nil
		}
		names = append(names, f.name)
	}
	return field{}, Errorf(Invalid, "unknown setting %.80q: the choices are %s", name, strings.Join(names, ", "))
}

func bounded[T ~int64](p *T, low, high T, parse func(string) (T, error), format func(T) string) textual {
	return textual{value: format(*p), set: func(text string) error {
		v, err := parse(text)
		if err != nil || v < low || v > high {
			return fmt.Errorf("give a value from %s to %s", format(low), format(high))
		}
		*p = v
		return nil
	}}
}

func flag(p *bool) textual {
	return textual{value: strconv.FormatBool(*p), set: func(text string) error {
		v, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("give true or false")
		}
		*p = v
		return nil
	}}
}

func (s *Settings) survive() textual {
	return textual{value: string(s.Survive), set: func(text string) error {
		if text == "auto" {
			s.Survive, s.SurviveWidens = NodeLevel, true
			return nil
		}
		if Level(text).Check() != nil {
			return fmt.Errorf("give node, rack, zone, region or auto")
		}
		s.Survive, s.SurviveWidens = Level(text), false
		return nil
	}}
}

func (s *Settings) replaces() textual {
	const none = "none"
	return textual{value: cmp.Or(s.Replaces, none), set: func(text string) error {
		if !wellNamed.MatchString(text) {
			return fmt.Errorf("give the name that 'rangekv status' showed for the cluster, or %s", none)
		}
		if s.Replaces = text; text == none {
			s.Replaces = ""
		}
		return nil
	}}
}

func parseCount(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }

func formatCount(n int64) string { return strconv.FormatInt(n, 10) }

// ParseBytes reads a size such as 4MiB.
func ParseBytes(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	return int64(min(n, math.MaxInt64)), err
}

// formatBytes is exact, unlike humanize, so that what is shown can be set again.
func formatBytes(n int64) string {
	unit := ""
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if n%1024 != 0 {
			break
		}
		n, unit = n/1024, larger
	}
	return formatCount(n) + unit
}

// formatDuration writes 5m where time.Duration writes 5m0s.
func formatDuration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
