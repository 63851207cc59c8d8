package main

import (
	"os"

	"github.com/rangekv/rangekv/internal/cli"
)

func main() { os.Exit(cli.Main()) }
