package node

import (
	"cmp"
	"log/slog"
	"math"
	"net"
	"os"
	"strconv"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Config describes a node.
type Config struct {
	Dir string
	// Listen and HTTP are where it serves. Port 0 picks a free one.
	Listen, HTTP string
	// Advertise is where others reach Listen, if that is not Listen itself.
	Advertise string
	// Join are nodes of the cluster that it belongs to, or is to.
	Join     []string
	Locality kv.Locality
	// Weight is its capacity, against the others'. Zero is 1.
	Weight float64
	// Memory is its budget in bytes. Zero is DefaultMemory.
	Memory int64
	// MaxDisk is the most that it is to take of its volume. Zero is all.
	MaxDisk int64
	// Certs, unless empty, is the directory of its certificates. It then speaks only TLS, and asks for tokens.
	Certs string
	// Insecure allows addresses other than loopback without Certs.
	Insecure bool
	Logger   *slog.Logger
}

// complete fills in the defaults, and refuses what is malformed.
func (c *Config) complete() error {
	c.Weight, c.Logger = cmp.Or(c.Weight, 1), cmp.Or(c.Logger, slog.Default())
	if c.Memory == 0 {
		c.Memory = DefaultMemory()
	}
	switch {
	case c.Dir == "":
		return kv.Errorf(kv.Invalid, "a node needs a directory: give --dir")
	case c.Certs != "" && c.Insecure:
		return kv.Errorf(kv.Invalid, "give --certs or --insecure, and not both")
	case !(c.Weight > 0) || math.IsInf(c.Weight, 0):
		return kv.Errorf(kv.Invalid, "the weight is %v: give a number above 0", c.Weight)
	case c.MaxDisk != 0 && c.MaxDisk < MinMemory:
		return kv.Errorf(kv.Invalid, "the disk limit is %d bytes: a node needs at least %d (64 MiB)", c.MaxDisk, MinMemory)
	case c.Memory < MinMemory:
		return kv.Errorf(kv.Invalid, "the memory is %d bytes: a node needs at least %d (64 MiB)", c.Memory, MinMemory)
	}
	addrs := append([]string{c.Listen, c.HTTP, cmp.Or(c.Advertise, c.Listen)}, c.Join...)
	for _, addr := range addrs {
		if err := session.CheckAddr(addr); err != nil {
			return err
		}
	}
	return c.Locality.Check()
}

// resolve returns the address to listen on, unless that would be unsafe.
func (c *Config) resolve(addr string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, kv.Errorf(kv.Invalid, "cannot listen on %q: %v", addr, err)
	}
	if !resolved.IP.IsLoopback() && !c.Insecure && c.Certs == "" {
		return nil, kv.Errorf(kv.Invalid, "%q is not a loopback address, and anyone who can reach it could read "+
			"and write all data: give --insecure if the network is trusted, and otherwise --certs", addr)
	}
	return resolved, nil
}

// advertised returns the address that others are to dial.
func (c *Config) advertised(listening *net.TCPAddr) (string, error) {
	if c.Advertise != "" {
		return c.Advertise, nil
	}
	name, _, err := net.SplitHostPort(c.Listen)
	if listening.IP.IsUnspecified() {
		name, err = os.Hostname()
	}
	return net.JoinHostPort(name, strconv.Itoa(listening.Port)), err
}
