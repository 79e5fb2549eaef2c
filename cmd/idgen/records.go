package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
	"github.com/idgen/idgen/core"
)

// This file has the commands that correct what the database has recorded for audits.

type began struct {
	Counter string  `json:"counter"`
	First   core.ID `json:"first"`
}

func (a *app) beganCommand() *cobra.Command {
	flags := databaseFlags{noCreate: true}
	cmd := &cobra.Command{
		Use:   "began COUNTER FIRST",
		Short: "Record the number at which a gapless series began",
		Long: `Record that a gapless series began at FIRST, so that an audit does not miss the numbers below.

A series that begins now is recorded by itself. This is for one that an earlier release began
above 1. COUNTER is as the audit's finding names it. The counter itself does not move.` + dsnHelp,
		Example: `  idgen began invoice,2027,42 318 --dsn shop.db`,
		Args:    arguments(2, 2, "2 arguments, COUNTER and FIRST"),
		RunE: func(cmd *cobra.Command, args []string) error {
			counter, err := parseBiz(args[0])
			if err != nil {
				return err
			}
			first, err := parseNumber("FIRST", args[1], 1, core.MaxGapless)
			if err != nil {
				return err
			}
			return a.withDatabase(cmd, &flags, dsn.Write, func(ctx context.Context, db *database) error {
				if err := db.store.SetGaplessFirst(ctx, counter, first); err != nil {
					return fmt.Errorf("gapless counter %.200q: %w", counter, err)
				}
				return a.out.record(began{counter, core.ID(first)}, "%s: began at %d\n", printable(counter), first)
			})
		},
	}
	flags.register(cmd)
	return cmd
}

type forgotten struct {
	Biz   string `json:"biz"`
	Table string `json:"table"`
}

func (a *app) forgetCommand() *cobra.Command {
	flags := databaseFlags{noCreate: true}
	cmd := &cobra.Command{
		Use:   "forget BIZ TABLE",
		Short: "Record that a table no longer draws gapless numbers from a biz",
		Long: `Record that TABLE no longer draws from BIZ, after it was renamed or dropped.

The database knows which tables draw from each gapless biz, and SetNext and audits refuse
to work without them all. A table's new name is recorded when an application first uses it.` + dsnHelp,
		Example: `  idgen forget documents old_credit_notes --dsn shop.db`,
		Args:    arguments(2, 2, "2 arguments, BIZ and TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			biz, err := parseBiz(args[0])
			if err != nil {
				return err
			}
			return a.withDatabase(cmd, &flags, dsn.Write, func(ctx context.Context, db *database) error {
				table := unquote(args[1])
				if err := db.store.ForgetGaplessTable(ctx, biz, table); err != nil {
					return err
				}
				return a.out.record(forgotten{biz, table}, "%s: table %s is forgotten\n", printable(biz), printable(table))
			})
		},
	}
	flags.register(cmd)
	return cmd
}
