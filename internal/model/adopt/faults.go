package adopt

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file finds the ways in which a table does not suit a tag.

// findFault sets c.Fault.
func (c *Column) findFault(ctx context.Context, st *Statement) (err error) {
	if c.Fault = cmp.Or(c.CheckColumn(), c.checkCollation()); c.Fault == nil {
		c.Fault, err = c.checkTenants(ctx, st)
	}
	if c.Fault == nil && c.Table.isDescribed() {
		c.Fault = c.checkUnique(c.Table.Indexes)
		c.lacksIndex = c.Fault != nil
	}
	return err
}

func (c *Column) checkUnique(indexes []sqldialect.Index) error {
	return c.CheckUnique(c.Table.Name, indexes, c.Table.tables.declared.Advise)
}

// FaultAfterMigration returns the faults that will be left once the indexes which the model declares have been created.
func (c *Column) FaultAfterMigration() error {
	err := c.Fault
	if c.lacksIndex || err == nil && c.Table.Missing {
		err = c.checkUnique(c.Table.tables.declared.Indexes())
	}
	for _, index := range c.uniqueIndexes() {
		err = errors.Join(err, c.CheckScopeOf(index))
	}
	return err
}

// checkCollation is for base 62, in which "a" and "A" are different numbers.
func (c *Column) checkCollation() error {
	if c.Tag.Base != 62 || !c.StoredAs(c.Index).FoldsCase || len(c.uniqueIndexes()) == 0 {
		return nil
	}
	return c.Invalid("base=62 needs letter case to count, but the unique column %s of table %s ignores it; "+
		"give the column a binary collation such as utf8mb4_bin, or use base=32", c.DBName, c.Table.Name)
}

// checkTenants refuses one gapless counter for the tables of several schemas, each of which would have gaps.
func (c *Column) checkTenants(ctx context.Context, st *Statement) (fault, err error) {
	a, t := c.adopter, c.Table
	if !c.IsGapless() || c.Of != nil || c.Tag.Per != "" || t.Schema == "" || t.Missing {
		return nil, nil
	}
	home, err := a.cfg.Generator.Store().GaplessSchema(ctx)
	if err != nil || home == "" || home == t.Schema {
		return nil, err
	}
	var schemas []string
	_, bare := sqldialect.SplitName(t.Name)
	err = a.onOwnConn(ctx, st, c.Quoted, func(ctx context.Context, conn sqldialect.Conn) (err error) {
		schemas, err = a.dialect.SchemasWithTable(ctx, conn, bare)
		return err
	})
	schemas = slices.DeleteFunc(schemas, func(schema string) bool { return schema == t.Schema })
	if err != nil || len(schemas) == 0 {
		return nil, a.readError("looking for other tables like "+t.Name, err)
	}
	return c.Invalid("table %s would share its counter, which is in schema %s, with the table of that name in schema %s, "+
		"and both would have gaps; add per with a field that names the tenant, or keep the counters in each table's own "+
		"schema with DAO.GaplessTable", t.Name, home, schemas[0]), nil
}

// MayReplaceKeys tells whether it is still unknown if a trigger replaces the keys that idgen gives this table's rows.
func (t *Table) MayReplaceKeys() bool {
	return t.MayHaveTriggers && !t.RowSecurity && !t.keepsKeys.Load() &&
		slices.ContainsFunc(t.Tagged, func(c *Column) bool { return c.Key })
}

// CheckStored fails unless the last row that st has inserted is stored under the key that it was sent with.
func (t *Table) CheckStored(ctx context.Context, st *Statement) error {
	a := t.tables.adopter
	for _, c := range t.Tagged {
		key := c.AsGiven(st.Rows.Get(st.Rows.Len()-1, c.Index))
		if !c.Key || key.IsZero() {
			continue
		}
		var held []tagged.Value
		err := a.onOwnConn(ctx, st, c.Quoted, func(ctx context.Context, conn sqldialect.Conn) (err error) {
			held, err = c.held(ctx, conn, st.Table, query{}, []tagged.Value{key})
			return err
		})
		switch err = a.readError("looking for the first row created in "+t.Name, err); {
		case errors.Is(err, core.ErrRefused): // an account that may only insert must still be able to
		case err != nil:
			return c.Named(err)
		case len(held) == 0:
			return c.Invalid("table %s did not store the row under its key, %s, so a trigger has replaced that; "+
				"drop the trigger, or remove the tag", t.Name, key)
		}
	}
	t.keepsKeys.Store(true)
	return nil
}
