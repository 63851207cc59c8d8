package cli

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

const (
	defaultAddr       = "127.0.0.1:7400"
	outputBufferBytes = 64 << 10
)

// invocation is one run of a client command: the shared flags, the streams,
// and a session that connects when it is first used.
type invocation struct {
	addrs       []string
	keyspace    string
	timeout     time.Duration
	json        bool
	credentials session.Credentials

	session *session.Session
	admin   admin.Admin

	stdin io.Reader
	// out is standard output. It is flushed, and any error in writing it is
	// reported, when the command returns.
	out           *bufio.Writer
	outIsTerminal bool
	stderr        io.Writer
}

// clientCommand gives cmd the flags that all client commands share, and a body.
func clientCommand(cmd *cobra.Command, body func(ctx context.Context, in *invocation, args []string) error) *cobra.Command {
	var in invocation
	var addrs string
	flags := cmd.Flags()
	flags.StringVar(&addrs, "addr", defaultAddr, "`HOST:PORT[,...]` of any nodes")
	flags.StringVar(&in.keyspace, "keyspace", kv.DefaultKeyspaceName, "`name` of the keyspace")
	flags.DurationVar(&in.timeout, "timeout", session.DefaultTimeout, "how long each request may take")
	flags.StringVar(&in.credentials.CAFile, "ca", "", "speak TLS, and trust the nodes that the CA in this `file` signed")
	flags.StringVar(&in.credentials.TokenFile, "token-file", "", "the `file` that holds your token")

	return in.attach(cmd, func(ctx context.Context, in *invocation, args []string) (err error) {
		if in.timeout <= 0 {
			return kv.Errorf(kv.Invalid, "--timeout is %v: it must be above zero", in.timeout)
		}
		if in.keyspace == "" {
			return kv.Errorf(kv.Invalid, "--keyspace is empty: name one, or leave the flag out")
		}
		in.addrs = splitAddrs(addrs)
		if in.session, err = session.New(in.addrs, session.Options{Timeout: in.timeout, Credentials: in.credentials}); err != nil {
			return err
		}
		defer in.session.Close()
		in.admin = admin.Admin{Session: in.session}
		return body(ctx, in, args)
	})
}

// localCommand is clientCommand, for one that needs no cluster.
func localCommand(cmd *cobra.Command, body func(ctx context.Context, in *invocation, args []string) error) *cobra.Command {
	return new(invocation).attach(cmd, body)
}

// attach gives cmd --json, and a body that has the streams.
func (in *invocation) attach(cmd *cobra.Command, body func(ctx context.Context, in *invocation, args []string) error) *cobra.Command {
	cmd.Flags().BoolVar(&in.json, "json", false, "print one JSON object a line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.stdin, in.stderr = cmd.InOrStdin(), cmd.ErrOrStderr()
		in.out, in.outIsTerminal = bufio.NewWriterSize(cmd.OutOrStdout(), outputBufferBytes), isTerminal(cmd.OutOrStdout())
		err := body(cmd.Context(), in, args)
		return cmp.Or(err, in.out.Flush())
	}
	return cmd
}

// splitAddrs splits a list such as "a:1, b:2".
func splitAddrs(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

// keyspaceOf resolves --keyspace, once the user keys that are for it have passed the limits.
func (in *invocation) keyspaceOf(ctx context.Context, keys ...string) (*kv.Keyspace, error) {
	for _, key := range keys {
		if err := kv.CheckKeySize(len(key)); err != nil {
			return nil, err
		}
	}
	return in.session.In(ctx).Keyspace(in.keyspace)
}
