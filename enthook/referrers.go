package enthook

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// referrer is a foreign key column that holds an entity's tagged key. ent gives its
// Go field the key's type, but the database may have a narrower column from before idgen.
type referrer struct {
	// table is quoted. It has a schema only if that is not the entity's own.
	table, column string
	// model has this one column.
	model *adapter.Model
}

// findReferrers gives each entity with a tagged key the columns that its edges use.
func (d *Driver) findReferrers(models []entcode.Model, byNode map[reflect.Type]*entity) {
	homes := map[*entity]string{}
	for _, m := range models {
		if e := byNode[m.Node]; e != nil {
			homes[e] = d.tableOf(e, e.offsets.Of(m.Blank).Schema())
		}
	}
	for _, m := range models {
		for _, ref := range m.References(d.inner) {
			e, bare := byNode[ref.Node], sqltext.BareName(ref.Table)
			if e == nil || e.key == nil || bare == e.table && ref.Column == e.key.DBName {
				continue
			}
			table := strings.TrimPrefix(ref.Table, strings.TrimSuffix(homes[e], e.quoted))
			if slices.ContainsFunc(e.referrers, func(r referrer) bool { return r.table == table && r.column == ref.Column }) {
				continue
			}
			column := tagged.Column{
				Name:   bare + "." + ref.Column,
				DBName: ref.Column,
				Quoted: d.quote(ref.Column),
				Type:   e.key.Type,
				Parent: e.key.Column,
			}
			model, err := d.source.NewModel(bare, []tagged.Column{column}, adapter.Declarations{})
			if err == nil { // with no rule, it has none to refuse
				e.referrers = append(e.referrers, referrer{table, ref.Column, model})
			}
		}
	}
}

// beside returns st, which is about e's table, for the referrer's table of the same tenant.
func (r referrer) beside(e *entity, st adapter.Statement) adapter.Statement {
	schema := strings.TrimSuffix(st.Table, e.quoted)
	if st.Table = r.table; len(r.table) == len(sqltext.BareName(r.table))+len(`""`) {
		st.Table = schema + r.table
	}
	return st
}

// checkReferrers refuses a key that a foreign key column could not hold. It is for a database
// that might store the column's highest value instead, as MySQL does outside strict mode.
func (in *insertion) checkReferrers(ctx context.Context) error {
	e := in.entity
	if !in.driver.dialect.MayTruncate || len(e.referrers) == 0 || in.driver.source.InMemory {
		return nil
	}
	var highest scalar
	for row := range in.Len() {
		if key := in.key(row); row == 0 || key.above(highest) {
			highest, in.highestKey.Value = key, in.Get(row, e.key.Index)
		}
	}
	for _, r := range e.referrers {
		in.referring = r.beside(e, in.statement)
		in.referring.Rows = &in.highestKey
		if err := r.model.CheckReferences(ctx, &in.referring); err != nil {
			return err
		}
	}
	return nil
}

// oneValue is [adapter.Rows] of one row and one column, for reading.
type oneValue struct{ reflect.Value }

func (*oneValue) Len() int                         { return 1 }
func (v *oneValue) Get(int, int) reflect.Value     { return v.Value }
func (*oneValue) Set(int, int, tagged.Value) error { return nil }

func (*oneValue) SetTime(int, int, time.Time) {}
