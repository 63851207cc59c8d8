package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/kv"
)

// sizeFlag is a flag that holds an amount of memory or disk, or zero if it was not given. Both have the same least.
type sizeFlag int64

func (s *sizeFlag) Type() string { return "size" }

func (s *sizeFlag) String() string {
	if *s == 0 {
		return ""
	}
	return formatSize(int64(*s))
}

func (s *sizeFlag) Set(text string) error {
	bytes, err := kv.ParseBytes(text)
	if err != nil || bytes < node.MinMemory {
		return fmt.Errorf("give a size of at least %s, as in 2GiB", formatSize(node.MinMemory))
	}
	*s = sizeFlag(bytes)
	return nil
}

func (s *sizeFlag) addAsMemory(cmd *cobra.Command) {
	cmd.Flags().Var(s, "memory", "the memory to use, as in 2GiB (default: a share of the machine's or container's)")
}

func (s *sizeFlag) orDefaultMemory() int64 {
	if *s == 0 {
		return node.DefaultMemory()
	}
	return int64(*s)
}
