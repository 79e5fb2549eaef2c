package gormplugin

// A foreign key that is narrower than its parent's key loses digits with no error:
// in a field when GORM copies the key there, and in a column outside MySQL's strict mode.

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// links are the associations of a model that matter to idgen.
type links struct {
	// toTagged are those that lead, at any depth, to a model with a tagged field.
	toTagged []*association
	// narrow are the references whose foreign key's field has another type than its tagged parent.
	narrow []reference
	// gapless is this model or one that it leads to, if that has a gapless field.
	gapless *model
}

// reference is a foreign key to a tagged column, in one association.
type reference struct {
	*association
	foreignKey tagged.Column
	table      string
	// key is the tagged field. It is in the association's owner if ownKey is set, and otherwise in the related rows.
	key    batch.Field
	ownKey bool
	// fault is set if GORM would garble every key that it copies into the foreign key.
	fault error
}

// linksOf reads the associations of s, and tells the models that hold their foreign keys about them.
func (p *Plugin) linksOf(s *schema.Schema) *links {
	l := &links{}
	for _, rel := range relationsOf(s) {
		a := &association{rel, batch.FieldOf(rel.Field)}
		if p.anyReachable(rel.FieldSchema, func(*tagged.Field) bool { return true }) != nil {
			l.toTagged = append(l.toTagged, a)
		}
		l.narrow = append(l.narrow, p.noteForeignKeys(s, a)...)
	}
	for _, rel := range relationsTo(s) {
		p.awaitParsed(rel.Schema)
		p.noteForeignKeys(rel.Schema, &association{Relationship: rel})
	}
	l.gapless = p.anyReachable(s, (*tagged.Field).InTransaction)
	return l
}

// anyReachable returns s or a model that it leads to which has a wanted column, or nil.
func (p *Plugin) anyReachable(s *schema.Schema, wanted func(*tagged.Field) bool) *model {
	for _, related := range p.reachable(s) {
		if m := p.modelOf(related); slices.ContainsFunc(m.Tagged, wanted) {
			return m
		}
	}
	return nil
}

// relationsTo returns the associations by which other models have rows of s, as far as GORM has parsed those models.
// It returns none for the oldest GORM that we support, which adds them to s under no lock.
func relationsTo(s *schema.Schema) (relations []*schema.Relationship) {
	mux := reflect.ValueOf(&s.Relationships).Elem().FieldByName("Mux")
	if !mux.IsValid() {
		return nil
	}
	lock, isLock := reflect.TypeAssert[*sync.RWMutex](mux.Addr())
	if !isLock {
		return nil
	}
	lock.RLock()
	defer lock.RUnlock()
	for name, rel := range s.Relationships.Relations {
		if strings.HasPrefix(name, "_") && rel.FieldSchema == s {
			relations = append(relations, rel)
		}
	}
	return relations
}

// noteForeignKeys tells the models that hold the association's foreign keys which of
// them refer to tagged columns. It returns those whose field has another type than its parent.
func (p *Plugin) noteForeignKeys(owner *schema.Schema, a *association) (narrow []reference) {
	for _, ref := range a.References {
		parent, child := endsOf(owner, a.Relationship, ref)
		key := p.modelOf(parent).columnFor(ref.PrimaryKey)
		if key == nil {
			continue
		}
		foreignKey := columnOf(p.db, child, ref.ForeignKey)
		foreignKey.Parent = key.Column
		p.modelOf(child).addForeignKey(p.source, batch.FieldOf(ref.ForeignKey), foreignKey)
		if ref.ForeignKey.IndirectFieldType != ref.PrimaryKey.IndirectFieldType {
			narrow = append(narrow, reference{
				a, foreignKey, child.Table, p.modelOf(parent).FieldOf(key), ref.OwnPrimaryKey,
				checkCopy(key, child, ref.ForeignKey, &foreignKey),
			})
		}
	}
	return narrow
}

// checkCopy tries how GORM copies an integer key into a foreign key that is a string. For some pairs of types it uses
// Go's conversion, which makes one character of the number.
func checkCopy(key *tagged.Field, child *schema.Schema, f *schema.Field, foreignKey *tagged.Column) error {
	if key.IsText() || tagged.ScalarType(f.FieldType).Kind() != reflect.String {
		return nil
	}
	ctx, row, sample := context.Background(), reflect.New(child.ModelType).Elem(), tagged.Value{Number: 65}
	err := f.Set(ctx, row, sample.As(key.Type).Interface())
	if copied, _ := tagged.ValueOf(f.ReflectValueOf(ctx, row)); err == nil && copied.Text == sample.String() {
		return nil
	}
	return foreignKey.Invalid("this foreign key is a %s, into which GORM cannot copy the digits of %s, a %s; "+
		"give both the same type", f.FieldType, key.Name, key.Type)
}

// endsOf returns the models that have a reference's key and its foreign key. owner has the association.
func endsOf(owner *schema.Schema, rel *schema.Relationship, ref *schema.Reference) (parent, child *schema.Schema) {
	parent, child = rel.FieldSchema, owner
	if ref.OwnPrimaryKey {
		parent, child = owner, rel.FieldSchema
	}
	if rel.JoinTable != nil {
		child = rel.JoinTable
	}
	return parent, child
}

// columnFor returns f as a tagged column, or nil. f is nil in the reference of a polymorphic type.
func (m *model) columnFor(f *schema.Field) *tagged.Field {
	for _, col := range m.Tagged {
		if f != nil && col.DBName == f.DBName {
			return col
		}
	}
	return nil
}

// checkKeys fails if GORM has to copy a key of the statement's rows, or of their parents,
// into a field that cannot hold it.
func (m *model) checkKeys(stmt *gorm.Statement) (err error) {
	l := m.links()
	if len(l.narrow) == 0 {
		return nil
	}
	selection, b := statement.SelectionOf(stmt), structsOf(m.Schema, stmt.ReflectValue)
	for _, ref := range l.narrow {
		for row := 0; row < b.Size && selection.Includes(ref.Name); row++ {
			ref.each(&b, row, func(related reflect.Value) {
				holder, at := batch.OfStructs(related), 0
				if ref.ownKey {
					holder, at = b, row
				}
				if err == nil {
					err = cmp.Or(ref.fault, ref.foreignKey.CheckKey(ref.table, holder.Value(ref.key, at)))
				}
			})
		}
	}
	return err
}

// foreignKeys are a model's columns that refer to tagged ones.
type foreignKeys struct {
	fields  []batch.Field
	columns []tagged.Column
	// checker compares them with the table's columns.
	checker *adapter.Model
}

func (m *model) addForeignKey(source *adapter.Source, f batch.Field, c tagged.Column) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var grown foreignKeys
	if known := m.foreignKeys.Load(); known != nil {
		grown = *known
	}
	same := func(other tagged.Column) bool { return other.DBName == c.DBName && other.Parent.Name == c.Parent.Name }
	if slices.ContainsFunc(grown.columns, same) {
		return
	}
	grown.fields, grown.columns = append(slices.Clip(grown.fields), f), append(slices.Clip(grown.columns), c)
	// Only a tag can be wrong, and these columns have none.
	grown.checker, _ = source.NewModel(m.Schema.Table, grown.columns, adapter.Declarations{})
	m.foreignKeys.Store(&grown)
}

// checkReferences comes just before a row is written, and fails it if one of its foreign keys would be cut.
func (p *Plugin) checkReferences(stmt *gorm.Statement, m *model) error {
	if err := m.checkKeys(stmt); err != nil || m.foreignKeys.Load() == nil {
		return err
	}
	b, err := batch.Of(stmt)
	if err != nil || b.Maps == nil && stmt.Schema != m.Schema {
		return nil // these are no rows of the model
	}
	keys := m.foreignKeys.Load()
	st := p.statementOn(stmt, m.tableOf(stmt).Quoted, batch.ReadOnly(b, keys.fields))
	return keys.checker.CheckReferences(stmt.Context, &st)
}
