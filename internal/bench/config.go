package bench

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/rangekv/rangekv/kv"
)

const (
	maxKeys     = 1_000_000_000
	maxZipf     = 2.5
	maxCallers  = 1 << 16
	maxRate     = 1_000_000_000
	maxDuration = 24 * time.Hour
)

// Config describes a data set and a run over it.
type Config struct {
	Workload string `json:"workload"`

	Keys       int   `json:"keys"`
	KeyBytes   Bytes `json:"key_bytes"`
	ValueBytes Bytes `json:"value_bytes"`
	// LargeBytes is the length of the large values of "mixed". Other workloads ignore it.
	LargeBytes Bytes `json:"large_bytes,omitzero"`

	// Zipf is the exponent of the keys' popularity. Zero is uniform.
	Zipf float64 `json:"zipf"`
	// Adjacent makes the popular keys neighbours, instead of scattering them.
	Adjacent bool `json:"adjacent"`
	Hot      Hot  `json:"hot,omitzero"`

	Callers int `json:"callers"`
	// Rate is the operations to start each second, over all callers. With
	// zero, each caller starts one as soon as its last has finished.
	Rate     int           `json:"rate"`
	Warmup   time.Duration `json:"-"`
	Duration time.Duration `json:"-"`
	Seed     uint64        `json:"seed"`
}

// Hot shapes the workload "hot". The others ignore it.
type Hot struct {
	// Share of the operations go to one key, and the rest follow Zipf.
	Share float64 `json:"share"`
	// Reads is the part of the operations that are gets, to the nearest percent.
	Reads float64 `json:"reads"`
}

// HasHotKey reports whether the workload is the one that Hot shapes.
func (c Config) HasHotKey() bool {
	w, _ := workloadNamed(c.Workload)
	return w.hot
}

// HasLargeValues reports whether the workload is the one that LargeBytes shapes.
func (c Config) HasLargeValues() bool {
	w, _ := workloadNamed(c.Workload)
	return w.hasLargeValues()
}

// DefaultConfig returns the setting that the project's targets are stated for.
func DefaultConfig() Config {
	return Config{
		Workload: "a", Keys: 100_000, KeyBytes: 24, ValueBytes: 256, Zipf: 0.99, Hot: Hot{Share: 0.9, Reads: 0.5},
		LargeBytes: 256 << 10, Callers: 256, Warmup: time.Second, Duration: 10 * time.Second, Seed: 1,
	}
}

// AddFlags binds a flag to every field but Workload, with its value as the default.
func (c *Config) AddFlags(flags *pflag.FlagSet) {
	flags.IntVar(&c.Keys, "keys", c.Keys, "keys in the data set")
	flags.Var(&c.KeyBytes, "key-size", "length of each key")
	flags.Var(&c.ValueBytes, "value-size", "length of each value, such as 256 or 1MiB")
	flags.Var(&c.LargeBytes, "large-size", "in the workload mixed, length of each large value")
	flags.Float64Var(&c.Zipf, "zipf", c.Zipf, "skew of the keys' popularity, from 0 (uniform) to 2.5")
	flags.BoolVar(&c.Adjacent, "adjacent", c.Adjacent, "make the popular keys neighbours, instead of scattering them")
	flags.Float64Var(&c.Hot.Share, "hot-share", c.Hot.Share, "in the workload hot, the part of the operations that go to one key")
	flags.Float64Var(&c.Hot.Reads, "hot-reads", c.Hot.Reads, "in the workload hot, the part of the operations that are gets")
	flags.IntVar(&c.Callers, "callers", c.Callers, "operations in progress at once")
	flags.IntVar(&c.Rate, "rate", c.Rate, "operations to start each second (default: as many as possible)")
	flags.DurationVar(&c.Warmup, "warmup", c.Warmup, "how long to run before measuring")
	flags.DurationVar(&c.Duration, "duration", c.Duration, "how long to measure")
	flags.Uint64Var(&c.Seed, "seed", c.Seed, "seed of the random choices")
}

// Describe states the data set and the load on it, for the head of a report.
func (c Config) Describe() string {
	popularity := fmt.Sprintf("Zipf %v (scattered)", c.Zipf)
	switch {
	case c.Zipf == 0:
		popularity = "uniform"
	case c.Adjacent:
		popularity = fmt.Sprintf("Zipf %v (adjacent)", c.Zipf)
	}
	if c.HasHotKey() {
		popularity = fmt.Sprintf("%.0f%% gets, %.3g%% on one key and the rest %s", 100*c.Hot.Reads, 100*c.Hot.Share, popularity)
	}
	text := fmt.Sprintf("%s of %d bytes, %d-byte values, %s, %s", english.Plural(c.Keys, "key", ""),
		c.KeyBytes, c.ValueBytes, popularity, english.Plural(c.Callers, "caller", ""))
	if c.HasLargeValues() {
		text += fmt.Sprintf(", large values of %d bytes", c.LargeBytes)
	}
	if c.Rate > 0 {
		text += fmt.Sprintf(" at %s a second", FormatRate(float64(c.Rate)))
	}
	return text
}

// Check refuses a Config that cannot be run, naming the flag at fault.
func (c Config) Check() error {
	_, err := workloadNamed(c.Workload)
	return cmp.Or(err,
		within("keys", c.Keys, 1, maxKeys),
		within("key-size", c.KeyBytes, minKeyBytes, kv.MaxKeyBytes),
		within("value-size", c.ValueBytes, 0, kv.MaxValueBytes),
		within("large-size", c.LargeBytes, 0, kv.MaxValueBytes),
		within("zipf", c.Zipf, 0, maxZipf),
		within("hot-share", c.Hot.Share, 0, 1),
		within("hot-reads", c.Hot.Reads, 0, 1),
		within("callers", c.Callers, 1, maxCallers),
		within("rate", c.Rate, 0, maxRate),
		within("warmup", c.Warmup, 0, maxDuration),
		within("duration", c.Duration, time.Millisecond, maxDuration),
	)
}

func within[T cmp.Ordered](flag string, value, low, high T) error {
	if low <= value && value <= high {
		return nil
	}
	return kv.Errorf(kv.Invalid, "--%s cannot be %v: give a value from %v to %v", flag, value, low, high)
}

// Bytes is a length, which as a flag may have a unit.
type Bytes int64

// Set implements pflag.Value.
func (b *Bytes) Set(text string) error {
	n, err := kv.ParseBytes(text)
	if err != nil {
		return kv.Errorf(kv.Invalid, "give a size, such as 256 or 4KiB")
	}
	*b = Bytes(n)
	return nil
}

func (b *Bytes) String() string { return strconv.FormatInt(int64(*b), 10) }

// Type implements pflag.Value.
func (*Bytes) Type() string { return "size" }
