package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file makes a model from the catalog, so that the command reads a row just as the application does.

var (
	integerType = regexp.MustCompile(`^(tiny|small|medium|big)?int(eger|[248])?\b`)
	timeType    = regexp.MustCompile(`^(date|timestamp)`)
	// intOrBoolTypes are what GORM and ent declare for a bool, and others for a small number.
	intOrBoolTypes = []string{"tinyint(1)", "numeric"}
)

// auditedColumn is a column of numbers, as the command line names it.
type auditedColumn struct {
	table, name string
	tag         core.Tag

	// The rest is set by lookUp. quoted is the table's name for a statement.
	quoted  string
	columns []tagged.Column
	// maybeBools are the places in the tag's per whose column may hold either a bool or a number.
	maybeBools []int
}

// lookUp describes the table's columns as a model would.
func (c *auditedColumn) lookUp(ctx context.Context, conn sqldialect.Conn, d *sqldialect.Dialect) error {
	parts := strings.SplitN(c.table, ".", 2)
	for i, part := range parts {
		parts[i] = d.Quote(part)
	}
	c.quoted = strings.Join(parts, ".")
	catalog, err := d.ReadTable(ctx, conn, c.quoted)
	switch {
	case err != nil:
		return err
	case catalog.Missing:
		return errors.New("there is no such table")
	}
	names := slices.Sorted(maps.Keys(catalog.Columns))
	for _, name := range names {
		stored := catalog.Columns[name]
		c.columns = append(c.columns, tagged.Column{
			Name: c.table + "." + stored.Name, DBName: stored.Name, Quoted: d.Quote(stored.Name), Type: fieldType(stored, d),
			Optional: true,
		})
	}
	needed := append(c.tag.PerFields(), c.name, c.tag.At, c.tag.ZoneFrom, c.tag.ResetFrom, c.tag.FiscalFrom)
	for _, name := range needed {
		if name != "" && tagged.Find(c.columns, name) < 0 {
			return fmt.Errorf("it has no column like %q; write one of %s in its place", name, strings.Join(names, ", "))
		}
	}
	for place, name := range c.tag.PerFields() {
		column := &c.columns[tagged.Find(c.columns, name)]
		declared := strings.ToLower(catalog.Column(column.DBName).Declared)
		if slices.Contains(intOrBoolTypes, declared) && column.Type.Kind() == reflect.Int64 {
			c.maybeBools = append(c.maybeBools, place)
		}
	}
	// The text itself shows what a format's field was, so the table need not have it.
	for _, name := range c.tag.FormatFields() {
		if tagged.Find(c.columns, name) < 0 {
			c.columns = append(c.columns, tagged.Column{Name: name, DBName: name, Type: reflect.TypeFor[string]()})
		}
	}
	// A date that chooses no counter, and is not in this column, is only for a text beside it. That is not read.
	if c.tag.Reset == "" && c.tag.ResetFrom == "" && c.tag.Pattern == "" {
		c.tag.At, c.tag.Zone, c.tag.ZoneFrom = "", "", ""
	}
	if c.tag.At != "" { // SQLite may declare it as anything
		c.columns[tagged.Find(c.columns, c.tag.At)].Type = reflect.TypeFor[time.Time]()
	}
	number := &c.columns[tagged.Find(c.columns, c.name)]
	number.Tag, number.Type = c.tag, reflect.TypeFor[string]() // a string can hold the numbers of any tag
	// An audit needs no index, and is how to find the repeats that keep one from being made.
	number.Tag.Unindexed = true
	return nil
}

// fieldType returns the type of a field that holds the column's values.
func fieldType(column sqldialect.Column, d *sqldialect.Dialect) reflect.Type {
	switch declared := strings.ToLower(column.Declared); {
	case strings.HasPrefix(declared, "bool"):
		return reflect.TypeFor[bool]()
	case integerType.MatchString(declared) && strings.Contains(declared, "unsigned"):
		return reflect.TypeFor[uint64]()
	case integerType.MatchString(declared), declared == "numeric" && d.SingleWriter:
		return reflect.TypeFor[int64]()
	case timeType.MatchString(declared):
		return reflect.TypeFor[time.Time]()
	}
	return reflect.TypeFor[string]()
}

// place returns the tagged field in its table. bools has a bit for each place in the tag's per that is to be read
// as a bool, if its column allows that.
func (c *auditedColumn) place(
	ctx context.Context, gen *core.Generator, adopter *adopt.Adopter, st *adopt.Statement, bools uint64,
) (*adopt.Column, error) {
	columns := slices.Clone(c.columns)
	for _, place := range c.maybeBools {
		if bools>>place&1 == 1 {
			columns[tagged.Find(columns, c.tag.PerFields()[place])].Type = reflect.TypeFor[bool]()
		}
	}
	fields, err := tagged.NewFields(columns, gen.Config().Layout)
	if err == nil {
		err = fields[0].Bind(gen, c.table)
	}
	if err != nil {
		return nil, err
	}
	table, err := adopter.Tables(columns, fields, adopt.Declarations{}).Read(ctx, st)
	if err != nil {
		return nil, err
	}
	return table.Tagged[0], nil
}
