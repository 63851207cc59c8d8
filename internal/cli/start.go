package cli

import (
	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/kv"
)

func startCommand() *cobra.Command {
	var config node.Config
	var join []string
	var memory sizeFlag
	cmd := &cobra.Command{
		Use:   "start --dir DIR",
		Short: "Run one node",
		Long: "Run one node. A new one waits for 'rangekv init', or joins the cluster of the nodes in --join.\n" +
			"On SIGTERM or Ctrl-C it hands its leadership over and exits. It also exits once it is decommissioned.",
		Args: argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Weight == 0 { // which a Config takes for the default
				return kv.Errorf(kv.Invalid, "the weight is 0: give a number above 0")
			}
			for _, list := range join {
				config.Join = append(config.Join, splitAddrs(list)...)
			}
			config.Memory, config.Logger = memory.orDefaultMemory(), newLogger(cmd)
			n, err := node.Start(config)
			if err != nil {
				return err
			}
			node.TuneRuntime(config.Memory)
			return serve(cmd.Context(), n, config.Logger)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Dir, "dir", "", "the node's data `directory`, which is made if need be")
	flags.StringVar(&config.Listen, "listen", defaultAddr, "`HOST:PORT` for clients, gRPC and other nodes")
	flags.StringVar(&config.HTTP, "http", "127.0.0.1:7500", "`HOST:PORT` for HTTP, the console, health and metrics")
	flags.StringVar(&config.Advertise, "advertise", "", "`HOST:PORT` at which others reach this node (default: --listen)")
	flags.StringArrayVar(&join, "join", nil, "`HOST:PORT[,...]` of the cluster's nodes, which may include this one")
	flags.StringVar((*string)(&config.Locality), "locality", "", "where the node is, as in `zone=a,rack=1`")
	flags.Float64Var(&config.Weight, "weight", 1, "the node's share of the work, relative to the others'")
	flags.StringVar(&config.Certs, "certs", "", "the `directory` from 'rangekv certs node': speak only TLS, and ask for tokens")
	flags.BoolVar(&config.Insecure, "insecure", false, "allow addresses other than loopback, with no encryption or authentication")
	flags.Var((*sizeFlag)(&config.MaxDisk), "max-disk", "the most of its volume to use, as in 100GiB (default: all of it)")
	memory.addAsMemory(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return cmd
}
