package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/core"
)

type raised struct {
	Biz    string  `json:"biz"`
	Before core.ID `json:"before"`
	After  core.ID `json:"after"`
	Raised bool    `json:"raised"`
}

func (a *app) raiseCommand() *cobra.Command {
	var flags databaseFlags
	var scope scopeFlags
	var gapless bool
	cmd := &cobra.Command{
		Use:   "raise BIZ HIGHEST",
		Short: "Move a counter up, as is needed after a restore",
		Long: `Move a counter up, so that every id reserved from now on is above HIGHEST.

A counter that is already there or higher is left as it is: this never lowers one,
so it cannot be undone. Ids that running processes have reserved are not affected.

A tag with per or reset has a counter for each scope. Name it as status shows it, or
with --period and --per. Raising a gapless counter leaves a gap, unless rows have those numbers.` + dsnHelp,
		Example: `  idgen raise order 5000000
  idgen raise invoice 1200 --gapless --period 2027 --per 42
  idgen raise order 5000000 --format leaf --no-create --dsn 'app@tcp(localhost:3306)/leaf'`,
		Args: arguments(2, 2, "2 arguments, BIZ and HIGHEST"),
		RunE: func(cmd *cobra.Command, args []string) error {
			biz, err := parseBiz(args[0])
			if err != nil {
				return err
			}
			if biz, err = scope.counter(cmd, biz); err != nil {
				return err
			}
			highest, err := parseNumber("HIGHEST", args[1], 0, math.MaxInt64-1)
			if err != nil {
				return err
			}
			return a.withDatabase(cmd, &flags, flags.writeAccess(), func(ctx context.Context, db *database) error {
				if gapless {
					return a.raiseGapless(ctx, db, biz, highest)
				}
				return a.raise(ctx, db, biz, highest)
			})
		},
	}
	flags.registerWriting(cmd)
	scope.register(cmd)
	cmd.Flags().BoolVar(&gapless, "gapless", false, "the counter is a gapless one")
	return cmd
}

func (a *app) raise(ctx context.Context, db *database, biz string, highest int64) error {
	if err := db.checkFormat(ctx, biz); err != nil {
		return err
	}
	before, err := db.store.Raise(ctx, biz, highest)
	if err != nil {
		return fmt.Errorf("biz %.140q: %w", biz, err)
	}
	return a.printRaised(biz, before.Highest, highest)
}

func (a *app) raiseGapless(ctx context.Context, db *database, name string, highest int64) error {
	before, found, err := db.gaplessLast(ctx, name)
	switch {
	case err != nil:
	case !found && db.tables.SkipCreate:
		err = errors.New("it has no row, and --no-create is set")
	case highest > before:
		var after int64
		if after, err = db.store.RaiseGapless(ctx, name, highest); after > highest {
			before = after // an application got there first
		}
	}
	if err != nil {
		return fmt.Errorf("gapless counter %.200q: %w", name, err)
	}
	return a.printRaised(name, before, highest)
}

func (a *app) printRaised(biz string, before, highest int64) error {
	r := raised{biz, core.ID(before), core.ID(max(before, highest)), highest > before}
	switch {
	case !r.Raised:
		return a.out.record(r, "%s: already at %d; not changed\n", printable(biz), r.Before)
	case r.Before == 0:
		return a.out.record(r, "%s: raised from 0 to %d (the counter was new or unused)\n", printable(biz), r.After)
	}
	return a.out.record(r, "%s: raised from %d to %d\n", printable(biz), r.Before, r.After)
}
