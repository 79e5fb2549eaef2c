package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
)

// withheld maps stand-ins to the arguments that may hold a password. Only --dsn
// gets its real value back, so a DSN in the wrong place can be neither quoted in
// an error nor stored as the name of a counter.
type withheld map[string]string

// withhold returns args with stand-ins. The slice is never nil, which cobra would take for os.Args.
func withhold(args []string) ([]string, withheld) {
	safe, w := append([]string{}, args...), withheld{}
	for i, arg := range args {
		if dsn.HoldsCredentials(arg) {
			standIn := fmt.Sprintf("<argument %d>", i+1)
			value := strings.TrimPrefix(arg, "--dsn=")
			safe[i], w[standIn] = strings.TrimSuffix(arg, value)+standIn, value
		}
	}
	return safe, w
}

// restore gives --dsn its real value once the flags are parsed, and refuses any other argument that was withheld.
func (w withheld) restore(cmd *cobra.Command, _ []string) error {
	if standIn, err := cmd.Flags().GetString("dsn"); err == nil && w[standIn] != "" {
		if err := cmd.Flags().Set("dsn", w[standIn]); err != nil {
			return err
		}
		delete(w, standIn)
	}
	if len(w) > 0 {
		return strayError(slices.Min(slices.Collect(maps.Keys(w))))
	}
	return nil
}

// explain replaces an error that is about a stand-in.
func (w withheld) explain(err error) error {
	for standIn := range w {
		if err != nil && strings.Contains(err.Error(), standIn) {
			return strayError(standIn)
		}
	}
	return err
}

func strayError(standIn string) error {
	return fmt.Errorf("%s looks like a DSN or a password; give the whole DSN once, in quotes, after --dsn or in %s",
		strings.Trim(standIn, "<>"), dsnVariable)
}
