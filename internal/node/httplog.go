package node

import (
	"log/slog"
	"strings"
	"time"
)

// httpLogEvery spaces out the lines that any caller can cause, as with a failed handshake.
const httpLogEvery = time.Minute

// httpLog takes the HTTP server's complaints, from a log.Logger, which writes one at a time.
// It passes on every panic, and one of the rest in each httpLogEvery.
type httpLog struct {
	logger     *slog.Logger
	quietUntil time.Time
	omitted    int
}

func (l *httpLog) Write(line []byte) (int, error) {
	switch text, now := strings.TrimSpace(string(line)), time.Now(); {
	case strings.HasPrefix(text, "http: panic"), strings.HasPrefix(text, "http2: panic"):
		l.logger.Warn(text)
	case now.Before(l.quietUntil):
		l.omitted++
	default:
		l.logger.Warn(text, "omitted", l.omitted)
		l.quietUntil, l.omitted = now.Add(httpLogEvery), 0
	}
	return len(line), nil
}
