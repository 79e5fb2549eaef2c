package gormplugin

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
	"github.com/idgen/idgen/internal/bounded"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// model is what the plugin knows of one schema.
type model struct {
	batch.Model
	// err has every bad tag. The model then has no columns.
	err error
	// hasDefaultTag is set if its key has Config.Default.
	hasDefaultTag bool
	// declaredKeys returns the unique keys that the model declares.
	declaredKeys func() []upsert.Key
	// links returns its associations with models that have tagged keys.
	links func() *links
	// foreignKeys grows as the models that it refers to are met.
	foreignKeys atomic.Pointer[foreignKeys]

	// mu orders the changes to foreignKeys.
	mu sync.Mutex

	tables *bounded.Map[tableName, *upsert.Destination]
	// awaitedBatches has the upserts that CreateInBatches may continue.
	awaitedBatches awaitedBatches
}

// modelKey is all that decides a model's rules.
type modelKey struct {
	schema *schema.Schema
	// owner is the model that owns the table that the rows go to, if that is another.
	owner *schema.Schema
	// table is set for an anonymous struct, which has none of its own.
	table string
}

// modelFor returns the model of a statement's rows, or nil for maps into a table that has none.
func (p *Plugin) modelFor(stmt *gorm.Statement) *model {
	key := modelKey{schema: stmt.Schema, owner: p.registry.ownerOf(stmt)}
	if key.schema == nil || key.schema == key.owner {
		key.schema, key.owner = cmp.Or(key.schema, key.owner), nil
	}
	if key.schema == nil {
		return nil
	}
	if key.schema.Table == "" {
		key.table = stmt.Table
	}
	return p.modelWith(key)
}

func (p *Plugin) modelOf(s *schema.Schema) *model { return p.modelWith(modelKey{schema: s}) }

func (p *Plugin) modelWith(key modelKey) *model {
	found, ok := p.models.Load(key)
	if !ok {
		found, _ = p.models.LoadOrStore(key, p.newModel(key))
	}
	m, _ := found.(*model)
	switch {
	case ok:
	case key.owner == nil:
		p.registry.claimTable(p.db, m, false)
	default:
		p.modelOf(key.schema) // its own tags may give it the better claim
	}
	return m
}

func (p *Plugin) newModel(key modelKey) *model {
	s := key.schema
	m := &model{
		Model:  batch.Model{Schema: s},
		tables: bounded.NewMap[tableName, *upsert.Destination](maxTables),
	}
	m.declaredKeys = sync.OnceValue(func() []upsert.Key {
		return upsert.DeclaredKeys(cmp.Or(key.owner, s), p.db.NamingStrategy)
	})
	m.links = sync.OnceValue(func() *links { return p.linksOf(s) })

	r, tagErr := p.rulesOf(s, key.owner)
	columns := m.describe(p.db, r, key.owner)
	shared, err := p.source.NewModel(cmp.Or(s.Table, key.table), columns, m.declarations())
	if m.err = errors.Join(tagErr, r.explainDefault(s, err), refuseGaplessKeys(shared)); m.err != nil {
		return m
	}
	m.Shared, m.Tagged, m.hasDefaultTag = shared, shared.Fields, r.defaulted != nil
	for _, col := range m.Tagged {
		if col.Biz != "" && col.Tag.Biz == "" && s.Table != "" {
			p.warnOfTwoCounters(s.Table)
		}
	}
	return m
}

// refuseGaplessKeys exists because Save takes a key that is set to name a stored row. After a rollback,
// a gapless number names the row of whoever drew it next.
func refuseGaplessKeys(shared *adapter.Model) (err error) {
	for i := 0; shared != nil && i < len(shared.Fields); i++ {
		if f := shared.Fields[i]; f.Key && f.InTransaction() {
			err = errors.Join(err, f.Invalid("a gapless number cannot be in the primary key, where a Save after a "+
				"rollback would overwrite another row; give the model another key, and this field a unique index"))
		}
	}
	return err
}

// describe sets m.Fields and m.Keys, and returns the fields as the adapter's columns. They include
// the columns of owner, the table's own model, for which the struct has no field.
func (m *model) describe(db *gorm.DB, r rules, owner *schema.Schema) (columns []tagged.Column) {
	s := m.Schema
	for _, name := range s.DBNames {
		m.Fields = append(m.Fields, batch.FieldOf(s.FieldsByDBName[name]))
		columns = append(columns, columnOf(db, s, s.FieldsByDBName[name]))
	}
	for i := 0; owner != nil && i < len(owner.DBNames); i++ {
		f := owner.FieldsByDBName[owner.DBNames[i]]
		if at := slices.Index(s.DBNames, f.DBName); at >= 0 {
			columns[at].Aliases, columns[at].Key = append(columns[at].Aliases, f.Name), f.PrimaryKey
		} else {
			absent := *f
			absent.Readable = false // there is nothing to scan it into
			m.Fields = append(m.Fields, batch.Field{Field: &absent})
			columns = append(columns, columnOf(db, owner, f))
		}
	}
	for i := range columns {
		columns[i].Tag = r.tags[columns[i].DBName]
		if columns[i].Key {
			m.Keys = append(m.Keys, i)
		}
	}
	return columns
}

func columnOf(db *gorm.DB, s *schema.Schema, f *schema.Field) tagged.Column {
	return tagged.Column{
		Name: batch.NameOf(s, f), Aliases: []string{f.Name}, DBName: f.DBName, Quoted: db.Statement.Quote(f.DBName),
		Type: f.FieldType, Key: f.PrimaryKey, SQLType: declaredTimeType(db, f),
	}
}

// explainDefault adds the way out to an error about a key whose tag is not written anywhere.
func (r *rules) explainDefault(s *schema.Schema, err error) error {
	if r.defaulted == nil || !isAbout(err, s, r.defaulted) {
		return err
	}
	return fmt.Errorf(
		`%w (%s has its tag from Config.Default; to exempt it, tag it idgen:"-" or call Register(&%s{}, %q, "-"))`,
		err, batch.NameOf(s, r.defaulted), s.Name, r.defaulted.Name)
}

// isAbout tells whether one of the faults in err is that of f.
func isAbout(err error, s *schema.Schema, f *schema.Field) bool {
	return err != nil && strings.Contains("\n"+err.Error(), "\n"+batch.NameOf(s, f)+":")
}

// warnOfTwoCounters is for models on "orders" and on "main.orders", which may be one table with two default bizzes.
func (p *Plugin) warnOfTwoCounters(table string) {
	bare := table[strings.LastIndexByte(table, '.')+1:]
	if other, _ := p.defaultBizzes.LoadOrStore(bare, table); other != table && (other == bare || table == bare) {
		cmp.Or(p.source.Generator.Config().Logger, slog.Default()).Warn(
			"idgen: two models name a table with and without its schema, and so have two counters; "+
				"if it is one table, give their tags the same biz",
			"table", table, "other", other)
	}
}
