package kv

// Caller is where a node sends replies. It is safe for concurrent use, and never blocks.
type Caller interface {
	// Reply sends a reply, and keeps none of its memory.
	Reply(Reply)
	// Backlogged reports whether the caller has stopped taking its replies, in
	// which case it should be sent no more data.
	Backlogged() bool
}

// Call is a request that a node has yet to answer.
type Call struct {
	Request
	From Caller
	// Txn is the Value decoded, once Open has found one there.
	Txn *Txn
}

// Open checks a call that has arrived.
func (c *Call) Open() (err error) {
	if c.Flags &^= Stamped; c.Op.IsWrite() && !c.Op.IsPlainWrite() {
		c.Txn, err = c.openTxn()
		return err
	}
	return c.Check()
}

// Answer sends the call's reply.
func (c *Call) Answer(r Reply) {
	r.ID, r.Attempt = c.ID, c.Attempt
	c.From.Reply(r)
}

// Fail answers the call with an error.
func (c *Call) Fail(err error) { c.Answer(Failure(err)) }
