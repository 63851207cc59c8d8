package cli

import (
	"context"
	"fmt"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

func formatProgress(p admin.ProgressView) string {
	text := p.Phase
	if move := formatMove(p.From, p.To); move != "" {
		text += ", " + move
	}
	if p.Copied > 0 {
		text += ", " + formatSize(p.Copied) + " copied"
	}
	return text
}

func formatMove(from, to kv.NodeID) string {
	switch {
	case from != 0 && to != 0:
		return fmt.Sprintf("from node %d to node %d", from, to)
	case from != 0:
		return fmt.Sprintf("off node %d", from)
	case to != 0:
		return fmt.Sprintf("onto node %d", to)
	}
	return ""
}

func formatChange(c admin.ChangeView) string {
	text := fmt.Sprintf("range %d is %s", c.Range, c.State)
	if c.Phase != "" {
		text += ": " + formatProgress(c.ProgressView)
	}
	return text
}

// awaitChange runs a change of ranges, and shows its progress. The cluster does
// not stop when the wait does, so an error then says how to go on.
func (in *invocation) awaitChange(ctx context.Context, change func(admin.Progress) error) error {
	progress := in.followProgress()
	var changing kv.RangeID
	err := change(func(status kv.ReplicaStatus) {
		changing = status.ID
		progress.update(formatChange(admin.ViewChange(status)))
	})
	progress.stop()
	switch code := kv.CodeOf(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = kv.ErrInterrupted
	case code != kv.UnknownOutcome && (code != kv.Unavailable || changing == 0):
		return err
	}
	id := "RANGE"
	if changing != 0 {
		id = fmt.Sprint(changing)
	}
	return kv.Errorf(kv.UnknownOutcome, "%v\nThe cluster carries on with a change that has begun, and 'rangekv ranges' shows it. "+
		"Run the command again to finish, or 'rangekv cancel %s' to roll back.", err, id)
}
