package gormplugin

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
)

// Register gives a field the tag that it cannot be given in its source, as in a
// generated or imported model. field is its name in Go, or its column. tag is what
// would stand in idgen:"…", and takes the place of any that does; "-" exempts the field.
//
//	err := ids.Register(&billing.Invoice{}, "ID", "segment,biz=invoice")
//
// As after [Plugin.Prepare], AutoMigrate then makes the column without auto-increment,
// and rows that go into the model's table as maps or other structs get ids too.
// Call it after db.Use, and before any concurrent use of the model.
func (p *Plugin) Register(model any, field, tag string) error {
	db, err := p.installed("Register")
	if err != nil {
		return err
	}
	s, err := parse(db, model)
	if err != nil {
		return err
	}
	f := s.LookUpField(field)
	if f == nil {
		return fmt.Errorf("%s: %w: it has no field or column %q", s.Name, core.ErrInvalidTag, field)
	}
	parsed, err := core.ParseTag(tag)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", batch.NameOf(s, f), err)
	case parsed.Strategy != core.StrategyNone && neverInserted(f):
		return fmt.Errorf("%s: %w: %w", batch.NameOf(s, f), core.ErrInvalidTag, errNeverInserted)
	}

	// The model may have other faults, which later calls are going to mend.
	undo := p.registry.setTag(s.ModelType, f.DBName, parsed)
	if err := p.newModel(modelKey{schema: s}).err; isAbout(err, s, f) {
		undo()
		return err
	}
	p.models.Clear()
	if parsed.Strategy != core.StrategyNone {
		f.AutoIncrement = false
		p.registry.claimTable(db, p.modelOf(s), true)
	}
	return nil
}

// registry has the tags that Register was given, and the model that owns each table.
type registry struct {
	mu sync.RWMutex
	// tags has the registered tags of each struct, by column.
	tags map[reflect.Type]map[string]core.Tag
	// owners has the model of each table, under the table's plain name and its quoted one.
	owners map[string]claim
}

// claim is a model's claim to its table. Rows that go there in any other shape get the owner's tags.
type claim struct {
	schema *schema.Schema
	rank   int
}

func (r *registry) setTag(model reflect.Type, column string, tag core.Tag) (undo func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tags == nil {
		r.tags = map[reflect.Type]map[string]core.Tag{}
	}
	before := r.tags[model]
	r.tags[model] = map[string]core.Tag{}
	maps.Copy(r.tags[model], before)
	r.tags[model][column] = tag
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tags[model] = before
	}
}

// addTags writes the registered tags of a model into tags.
func (r *registry) addTags(model reflect.Type, tags map[string]core.Tag) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	maps.Copy(tags, r.tags[model])
}

// claimTable makes m the owner of its table, unless that has a better one. A model that was prepared or registered
// comes first, and then the one with more tags of its own, since the other may be just a view of some columns.
func (r *registry) claimTable(db *gorm.DB, m *model, declared bool) {
	table, own := m.Schema.Table, claim{m.Schema, 2 * len(m.Tagged)}
	if table == "" || len(m.Tagged) == 0 && !declared {
		return
	}
	if m.hasDefaultTag {
		own.rank--
	}
	if declared {
		own.rank += math.MaxInt16
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.owners == nil {
		r.owners = map[string]claim{}
	}
	if own.rank > r.owners[table].rank {
		r.owners[table], r.owners[db.Statement.Quote(table)] = own, own
	}
}

// ownerOf returns the model of the statement's table, or nil.
func (r *registry) ownerOf(stmt *gorm.Statement) *schema.Schema {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.owners == nil {
		return nil
	}
	name := tableNameOf(stmt)
	if words := strings.Fields(name.expr); len(words) == 2 || len(words) == 3 && strings.EqualFold(words[1], "AS") {
		if owner := r.owners[words[0]].schema; owner != nil { // the rest is an alias
			return owner
		}
	}
	return r.owners[cmp.Or(name.inClause.Name, name.expr, name.name)].schema
}

// shardSuffix matches what follows the table's name in orders_07, orders7 and orders_2026_05.
var shardSuffix = regexp.MustCompile(`[_\d]*\d$`)

// ownerOfShard returns the model whose table is named table, or that with a shard's number left off; or nil.
func (r *registry) ownerOfShard(table string) *schema.Schema {
	r.mu.RLock()
	defer r.mu.RUnlock()
	// The table's own name may end in a digit too, so the longest is tried first.
	for end := len(table); end > 0 && end >= len(table)-len(shardSuffix.FindString(table)); end-- {
		if owner := r.owners[table[:end]].schema; owner != nil {
			return owner
		}
	}
	return nil
}

// beforeRowQuery is the callback that gives shard tables plain keys, if their model has them. For
// Table(name).AutoMigrate, GORM parses the model anew, with no hook for plugins. But it
// first asks whether the table exists, and so we can parse it ahead of the migrator.
func (p *Plugin) beforeRowQuery(db *gorm.DB) {
	stmt := db.Statement
	if stmt.SQL.Len() == 0 || stmt.TableExpr == nil {
		return
	}
	owner := p.registry.ownerOfShard(stmt.Table)
	if owner == nil {
		return
	}
	shard := gorm.Statement{DB: db}
	if shard.ParseWithSpecialTableName(reflect.New(owner.ModelType).Interface(), stmt.Table) != nil {
		return // the migrator reports it
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.modelOf(owner)
	for _, col := range m.Tagged {
		if f := shard.Schema.FieldsByDBName[col.DBName]; f != nil && f.AutoIncrement && !m.FieldOf(col).AutoIncrement {
			f.AutoIncrement = false
		}
	}
}
