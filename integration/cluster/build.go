package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build compiles rangekv into dir, and returns the path of the binary, which
// any number of clusters can share. The flags are for 'go build'. The working
// directory must be within the module, unless the first flag is a -C that leads there.
func Build(ctx context.Context, dir string, flags ...string) (string, error) {
	binary, err := filepath.Abs(filepath.Join(dir, "rangekv"))
	if err != nil {
		return "", err
	}
	args := append([]string{"build"}, flags...)
	output, err := exec.CommandContext(ctx, "go", append(args, "-o", binary, "github.com/rangekv/rangekv/cmd/rangekv")...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building rangekv: %w\n%s", err, output)
	}
	return binary, nil
}
