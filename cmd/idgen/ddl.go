package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/schema"
)

type migration struct {
	Dialect    schema.Dialect `json:"dialect"`
	Statements []string       `json:"statements"`
}

func (a *app) ddlCommand() *cobra.Command {
	var flags tableFlags
	var dialectName string
	cmd := &cobra.Command{
		Use:   "ddl DIALECT",
		Short: "Print the statements that create the tables",
		Long: `Print the statements that create the counter table and the lease table, for a
migration tool. DIALECT is mysql (or mariadb), postgres or sqlite. No database is contacted.`,
		Example: `  idgen ddl postgres > migrations/0007_idgen.sql
  idgen ddl mysql --format leaf
  idgen ddl sqlite --segment-table counters --worker-table leases`,
		Args: arguments(0, 1, "1 argument, the dialect"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 1) == (dialectName != "") {
				return usageError(cmd, "name the dialect once: mysql, postgres or sqlite")
			}
			if len(args) == 1 {
				dialectName = args[0]
			}
			m, err := newMigration(dialectName, flags)
			if err != nil {
				return err
			}
			return a.out.record(m, "%s;\n", strings.Join(m.Statements, ";\n\n"))
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&dialectName, "dialect", "", "the `dialect`, in place of the argument")
	return cmd
}

func newMigration(dialectName string, flags tableFlags) (migration, error) {
	dialect, err := schema.ParseDialect(dialectName)
	if err != nil {
		return migration{}, err
	}
	t, err := flags.resolve(dialect)
	if err != nil {
		return migration{}, err
	}
	counters, err := schema.DDL(dialect, t.counterKind, t.SegmentTable)
	if err != nil {
		return migration{}, err
	}
	leases, err := schema.DDL(dialect, schema.Worker, t.WorkerTable)
	return migration{dialect, append(counters, leases...)}, err
}
