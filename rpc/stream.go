package rpc

// On the wire, a message follows a four-byte big-endian header: its length.
// A large one may come in pieces. Each has a flag in its header, and then four
// more bytes that say how much is to follow in later pieces. A frame is whatever one
// write carries, which is all that queued during the write before it.
const (
	headerBytes = 4
	pieceFlag   = 1 << 31

	// MaxMessageBytes bounds a message, with room for the largest Raft entry.
	MaxMessageBytes = 32 << 20
	// MaxQueuedBytes is the backlog from which a stream is Full.
	MaxQueuedBytes = 32 << 20

	pieceBytes      = 256 << 10
	readBufferBytes = 64 << 10
	keptBufferBytes = 1 << 20
	smallFrameBytes = 4 << 10
	// sharedBytes is the length from which a tail is not worth copying.
	sharedBytes = 16 << 10
	// creditBytes is the most memory that a header alone can claim. A longer
	// message gets more as it arrives.
	creditBytes = 2 << 20
)
