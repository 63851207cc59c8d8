package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
)

func tokenCommand() *cobra.Command {
	return parentCommand("token", "Create, list and revoke tokens",
		tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
}

func tokenCreateCommand() *cobra.Command {
	var grant kv.Grant
	var out string
	cmd := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Create a token, and print it", Args: argCount(1, 1),
		Long: "Create a token, and print it. The cluster keeps only its hash, so it cannot be shown again.\n" +
			"It has every keyspace, unless --keyspace or --prefix is given.",
	}
	cmd.Flags().StringVar((*string)(&grant.Right), "role", "", "what it may do: `read|write|admin`")
	cmd.Flags().StringVar((*string)(&grant.Prefix), "prefix", "", "limit it to the keys of --keyspace that begin with `P`")
	cmd.Flags().StringVar(&out, "out", "", "write it to a new `file`, which only you can read, instead of printing it")
	cobra.CheckErr(cmd.MarkFlagRequired("role"))
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if grant.Prefix == "" && cmd.Flags().Changed("prefix") {
			return kv.Errorf(kv.Invalid, "--prefix is empty: give one, or leave the flag out")
		}
		if grant.Prefix != "" || cmd.Flags().Changed("keyspace") || in.keyspace != kv.DefaultKeyspaceName {
			grant.Keyspace = in.keyspace
		}
		if err := cmp.Or(checkTokenName(args[0]), grant.Check()); err != nil {
			return err
		}
		return in.createToken(ctx, args[0], grant, out)
	})
}

// checkTokenName keeps a secret that is given for a name out of errors and events.
func checkTokenName(name string) error {
	if auth.IsSecret(name) {
		return kv.Errorf(kv.Invalid, "that looks like a token itself: give a name, such as 'rangekv token list' shows")
	}
	return kv.CheckTokenName(name)
}

// createToken writes any file first, so that no token is made whose secret cannot be kept.
func (in *invocation) createToken(ctx context.Context, name string, grant kv.Grant, out string) error {
	secret := auth.NewSecret()
	if out != "" {
		if err := auth.WriteToken(out, secret); err != nil {
			return err
		}
	}
	unaware, err := in.admin.CreateToken(ctx, name, grant, secret)
	if err != nil && out != "" && kv.CodeOf(err) != kv.UnknownOutcome {
		return errors.Join(err, os.Remove(out))
	} else if err != nil {
		return err
	}
	in.warnOfUnaware(unaware, "refuse")
	if out != "" {
		return in.printResult(map[string]string{"name": name, "file": out}, fmt.Sprintf("wrote %s: the token %s may %v", out, name, &grant))
	}
	return in.printResult(map[string]string{"name": name, "token": secret}, secret)
}

func (in *invocation) warnOfUnaware(nodes []kv.NodeID, verb string) {
	if len(nodes) > 0 {
		fmt.Fprintf(in.stderr, "rangekv: nodes %v did not answer, and may %s the token until they hear from the others\n", nodes, verb)
	}
}

func tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "End a token, and the connections and watches that use it", Args: argCount(1, 1)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if err := checkTokenName(args[0]); err != nil {
			return err
		}
		unaware, err := in.admin.RevokeToken(ctx, args[0])
		if err != nil {
			return err
		}
		in.warnOfUnaware(unaware, "accept")
		return in.printResult(map[string]bool{"revoked": true}, "revoked token "+args[0])
	})
}

// tokenView is a token without its hash.
type tokenView struct {
	Name         string    `json:"name"`
	Role         kv.Right  `json:"role"`
	Keyspace     string    `json:"keyspace,omitempty"`
	Prefix       *string   `json:"prefix,omitempty"`
	PrefixBase64 []byte    `json:"prefix_base64,omitempty"`
	Created      time.Time `json:"created,omitzero"`
	Revoked      bool      `json:"revoked,omitempty"`

	prefix string
}

func viewToken(token kv.Token) tokenView {
	view := tokenView{Name: token.Name, Role: token.Right, Keyspace: token.Keyspace, Revoked: token.Revoked, prefix: string(token.Prefix)}
	if view.prefix != "" {
		view.Prefix, view.PrefixBase64 = admin.TextOrBytes(view.prefix)
	}
	if token.Created != 0 {
		view.Created = time.Unix(0, int64(token.Created)).UTC().Truncate(time.Second)
	}
	return view
}

func tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens, without their secrets", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		tokens, err := in.admin.Tokens(ctx)
		if err != nil {
			return err
		}
		var views []tokenView
		for _, token := range tokens {
			views = append(views, viewToken(token))
		}
		return printList(in, views, "NAME\tROLE\tKEYSPACE\tPREFIX\tSTATE", func(v tokenView) string {
			state := "valid since " + v.Created.Format(time.RFC3339)
			if v.Revoked {
				state = "revoked"
			}
			return fmt.Sprintf("%s\t%s\t%s\t%s\t%s", v.Name, v.Role, orDash(v.Keyspace), orDash(formatKey(v.prefix)), state)
		})
	})
}
