package adopt

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/flight"
	"github.com/idgen/idgen/internal/model/tagged"
)

// maxScanTime bounds a read in the background, whose connection may have gone silent. It is also how long the result of
// such a read is kept for a later caller.
const maxScanTime = 10 * time.Minute

// lateScan is the result of a read that ended after its caller had stopped waiting.
type lateScan struct {
	scanResult
	read time.Time
}

// highestOf returns the highest number of s in the table that is no stray.
func (c *Column) highestOf(ctx context.Context, st *Statement, s tagged.Scope) (int64, error) {
	found, err := c.sharedScan(ctx, st, s)
	return c.acceptScan(found, s.Row), err
}

// sharedScan reads what the table holds of s. Where it can, it reads in the background, once for all the callers who
// wait. If they give up, it keeps the result for the next caller, so that a slow table is not read again and again.
func (c *Column) sharedScan(ctx context.Context, st *Statement, s tagged.Scope) (scanResult, error) {
	a := c.adopter
	found, err := scanResult{}, errElsewhere
	if late, ok := c.lateScans.Get(s.Counter); ok && time.Since(late.read) < maxScanTime {
		found, err = late.scanResult, nil
	} else if pool := a.poolThatSees(ctx, st, c.Table); pool != nil {
		found, err = c.awaitScan(ctx, pool, s)
	}
	if errors.Is(err, errElsewhere) {
		err = a.tableError(c.Table, a.onOwnConn(ctx, st, c.Quoted, c.scanInto(&found, s)))
	}
	if err != nil {
		return scanResult{}, err
	}
	c.lateScans.Delete(s.Counter)
	return found, nil
}

// awaitScan starts a read on pool or joins the one that is running, and waits for at most WaitTimeout.
func (c *Column) awaitScan(ctx context.Context, pool *sql.DB, s tagged.Scope) (scanResult, error) {
	a := c.adopter
	waiting, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	gaveUp := waiting.Done()
	found, err := c.scans.Do(waiting, s.Counter, a.spawn, func() (found scanResult, err error) {
		ctx, cancel := context.WithTimeout(a.life, maxScanTime)
		defer cancel()
		if err = a.onPool(ctx, pool, c.Table, c.scanInto(&found, s)); err != nil {
			return found, err
		}
		select {
		case <-gaveUp:
			c.lateScans.Put(s.Counter, lateScan{found, time.Now()})
		default:
		}
		return found, nil
	})
	switch {
	case err == nil || errors.Is(err, errElsewhere):
		return found, err
	case errors.Is(err, flight.ErrNotStarted):
		return found, core.ErrClosed
	case waiting.Err() == nil:
		return found, a.tableError(c.Table, err)
	}
	return found, fmt.Errorf(
		"%w: %w: the numbers in %s are still being read, and creates will succeed once that is done; "+
			"an index on %s makes it quicker",
		cmp.Or(ctx.Err(), fmt.Errorf("%w after %s", core.ErrTimeout, a.timeout)),
		core.ErrUnavailable,
		c.Table.Name,
		c.helpfulIndex(),
	)
}

// helpfulIndex lists the columns by which the rows of a scope are found.
func (c *Column) helpfulIndex() string {
	var names []string
	for _, column := range slices.Concat(c.counterColumns(), []int{c.Index}) {
		names = append(names, c.Columns[column].DBName)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// counterColumns returns the columns besides the number that a stored row's counter is found from.
func (c *Column) counterColumns() []int { return c.Watched()[1:] }

// scanLatest is for a caller who must see every row that is committed by now, and so cannot share an earlier read.
func (c *Column) scanLatest(ctx context.Context, st *Statement, s tagged.Scope) (found scanResult, err error) {
	err = c.adopter.readLatest(ctx, st, c.Table, c.scanInto(&found, s))
	return found, err
}

// acceptScan records the strays, warns above 2^53, and returns the number to raise the counter of row to.
func (c *Column) acceptScan(found scanResult, row core.Row) int64 {
	c.setAside(found.strays)
	if found.highest > maxSafeInteger && max(c.reserved(row), c.Tag.Start) <= maxSafeInteger {
		c.warn("idgen: a table's numbers are above 2^53, where JavaScript rounds them, and new ones go on from there",
			"highest", found.highest)
	}
	return found.highest
}
