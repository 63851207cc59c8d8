package cli

import (
	"errors"
	"strconv"
)

// limitFlag is a flag that bounds the length of a list. Zero is no bound.
type limitFlag int

func (l *limitFlag) Type() string { return "int" }

func (l *limitFlag) String() string { return strconv.Itoa(int(*l)) }

func (l *limitFlag) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return errors.New("give a count, or 0 for all")
	}
	*l = limitFlag(n)
	return nil
}

// of returns how many items to show of a list that has n.
func (l *limitFlag) of(n int) int {
	if *l == 0 {
		return n
	}
	return min(n, int(*l))
}
