// Command idgen decodes ids, prints the tables' DDL, audits gapless numbers, and
// inspects, raises and draws from the counters and leases in a database.
//
// Run "idgen --help" for its commands; docs/command.md is the reference.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// The exit statuses other than 0. Go's runtime has 2.
const (
	exitFailure  = 1
	exitFindings = 3
)

func main() {
	os.Exit(run(context.Background(), os.Args[1:], process{os.Stdin, os.Stdout, os.Stderr, os.Getenv}))
}

// process is what the command takes from its surroundings.
type process struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
}

// app is what the commands share.
type app struct {
	process
	out *output
	// exitStatus is for a run that does not fail.
	exitStatus int
}

// run returns the exit status.
func run(ctx context.Context, args []string, p process) int {
	a := &app{process: p, out: newOutput(p.stdout)}
	args, secrets := withhold(args)
	root := a.rootCommand()
	root.SetArgs(args)
	root.PersistentPreRunE = secrets.restore
	err := secrets.explain(root.ExecuteContext(ctx))
	// What was printed before an error is valid, and ids that were drawn must not be lost.
	if flushErr := a.out.Flush(); err == nil {
		err = flushErr
	}
	if err == nil {
		return a.exitStatus
	}
	_, _ = fmt.Fprintln(p.stderr, "idgen:", strings.TrimSpace(strings.ReplaceAll(err.Error(), "idgen: ", "")))
	return exitFailure
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "idgen",
		Short: "Decode ids, and look after the counters and leases in a database",
		Example: `  idgen decode 662082630451204096
  idgen bounds 2025-01-01 2025-01-31
  idgen ddl postgres
  idgen status --dsn shop.db
  idgen audit invoices number --tag gapless,per=TenantID --dsn shop.db
  idgen raise order 5000000 --dsn shop.db
  idgen next --biz order -n 3 --dsn shop.db`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.out)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// An unknown short flag is reported with all that follows it, and MySQL's users type -pPASSWORD.
		problem, _, _ := strings.Cut(err.Error(), " in -")
		return usageError(cmd, problem)
	})
	root.PersistentFlags().BoolVar(&a.out.json, "json", false, "print JSON, one object on each line, with ids as strings")
	root.AddCommand(a.decodeCommand(), a.boundsCommand(), a.ddlCommand(),
		a.statusCommand(), a.auditCommand(), a.beganCommand(), a.forgetCommand(), a.raiseCommand(), a.nextCommand())
	return root
}

// arguments is like cobra.RangeArgs, but says what is wanted and quotes nothing.
func arguments(least, most int, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(cmd, fmt.Sprintf("%s takes %s, but got %d", cmd.Name(), wanted, len(args)))
		}
		return nil
	}
}

func usageError(cmd *cobra.Command, problem string) error {
	return errors.New(problem + "; see '" + cmd.CommandPath() + " --help'")
}
