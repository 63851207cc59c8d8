package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
)

const firstAdmin = "admin"

func certsCommand() *cobra.Command {
	cmd := parentCommand("certs", "Make a CA, nodes' certificates and admin tokens",
		certsInitCommand(), certsNodeCommand(), certsAdminCommand())
	cmd.Long = "Make a CA, nodes' certificates and admin tokens. These commands only write files, and need no cluster."
	return cmd
}

func certsInitCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init CA-DIR", Short: "Make a CA, and the first admin token", Args: argCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ca, err := auth.CreateAuthority(args[0], time.Now())
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s, for clients' --ca\nwrote %s, which no node needs: keep it safe\n",
				filepath.Join(args[0], auth.CAFile), filepath.Join(args[0], auth.CAKeyFile))
			return issueAdmin(cmd, ca, firstAdmin)
		},
	}
}

func certsAdminCommand() *cobra.Command {
	return &cobra.Command{
		Use: "admin CA-DIR NAME", Short: "Make another admin token, with no help from the cluster", Args: argCount(2, 2),
		Long: "Make another admin token, with no help from the cluster. The cluster knows it as " + kv.SignedPrefix + "NAME.\n" +
			"A name that has been revoked stays so: choose a new one.",
		RunE: func(cmd *cobra.Command, args []string) error {
			ca, err := auth.OpenAuthority(args[0])
			if err != nil {
				return err
			}
			return issueAdmin(cmd, ca, args[1])
		},
	}
}

func issueAdmin(cmd *cobra.Command, ca *auth.Authority, name string) error {
	path, err := ca.IssueAdmin(name)
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s, for --token-file: the admin token %s%s\n", path, kv.SignedPrefix, name)
	}
	return err
}

func certsNodeCommand() *cobra.Command {
	var out string
	var life time.Duration
	cmd := &cobra.Command{
		Use: "node CA-DIR HOST...", Short: "Make or renew a node's certificate", Args: cobra.MinimumNArgs(2),
		Long: "Make or renew a node's certificate, in a directory for its --certs. Give every name and IP address\n" +
			"by which nodes and clients call it. Loopback is always included.",
		RunE: func(cmd *cobra.Command, args []string) error {
			ca, err := auth.OpenAuthority(args[0])
			if err != nil {
				return err
			}
			if out == "" {
				out = filepath.Join(args[0], strings.TrimPrefix(args[1], "*."))
			}
			expiry, err := ca.IssueNode(out, args[1:], time.Now(), life)
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s, for the node's --certs: valid until %s\n", out, expiry.UTC().Format(time.RFC3339))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `directory` to write (default: CA-DIR/HOST, after the first)")
	cmd.Flags().DurationVar(&life, "valid", 365*24*time.Hour, "how long the certificate lasts")
	return cmd
}
