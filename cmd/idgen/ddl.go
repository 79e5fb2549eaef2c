package main

import (
	"fmt"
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
	var dialectName, wanted string
	cmd := &cobra.Command{
		Use:   "ddl DIALECT",
		Short: "Print the statements that create the tables",
		Long: `Print the statements that create the counter table and the lease table, for a
migration tool. DIALECT is mysql (or mariadb), postgres or sqlite. No database is contacted.

Gapless numbers and scrambled ids each need one more table; ask for them with --tables.`,
		Example: `  idgen ddl postgres > migrations/0007_idgen.sql
  idgen ddl postgres --tables gapless,key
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
			if !cmd.Flags().Changed("tables") {
				wanted = usualTables(flags)
			}
			m, err := newMigration(dialectName, flags, wanted)
			if err != nil {
				return err
			}
			return a.out.record(m, "%s;\n", strings.Join(m.Statements, ";\n\n"))
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&dialectName, "dialect", "", "the `dialect`, in place of the argument")
	cmd.Flags().StringVar(&wanted, "tables", "",
		"which `tables` to print: all, or some of segment,worker,gapless,key (default segment,worker)")
	return cmd
}

// usualTables are the two that every application has, and any other that a flag renames.
func usualTables(flags tableFlags) string {
	wanted := "segment,worker"
	if flags.gaplessTable != "" {
		wanted += ",gapless"
	}
	if flags.keyTable != "" {
		wanted += ",key"
	}
	return wanted
}

func newMigration(dialectName string, flags tableFlags, wanted string) (migration, error) {
	dialect, err := schema.ParseDialect(dialectName)
	if err != nil {
		return migration{}, err
	}
	t, err := flags.resolve(dialect)
	if err != nil {
		return migration{}, err
	}
	wanted = strings.ToLower(unquote(wanted))
	if wanted == "all" {
		wanted = "segment,worker,gapless,key"
	}
	m, named := migration{Dialect: dialect}, map[string]bool{}
	for word := range strings.SplitSeq(strings.TrimSuffix(wanted, ","), ",") {
		kind, name, err := t.lookUp(strings.TrimSpace(word))
		if err != nil {
			return migration{}, err
		}
		if named[strings.ToLower(name)] {
			return migration{}, fmt.Errorf("two tables are named %q", name)
		}
		named[strings.ToLower(name)] = true
		statements, err := schema.DDL(dialect, kind, name)
		if err != nil {
			return migration{}, err
		}
		m.Statements = append(m.Statements, statements...)
	}
	return m, nil
}

// lookUp returns the kind and the name of the table that a word of --tables stands for.
func (t tables) lookUp(word string) (schema.Table, string, error) {
	switch strings.TrimPrefix(word, "id_") {
	case "segment":
		return t.counterKind, t.SegmentTable, nil
	case "worker":
		return schema.Worker, t.WorkerTable, nil
	case "gapless":
		return schema.Gapless, t.GaplessTable, nil
	case "key":
		return schema.Key, t.KeyTable, nil
	}
	return "", "", fmt.Errorf("unknown table %.64q: give --tables all, or some of segment,worker,gapless,key", word)
}
