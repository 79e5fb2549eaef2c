package gormplugin

import (
	"fmt"
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/migrator"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file reads what a model tells AutoMigrate to create, since Prepare comes before the migration.

func (m *model) declarations() adapter.Declarations {
	return adapter.Declarations{Indexes: m.declaredIndexes, Advise: m.adviseIndex}
}

func (m *model) declaredIndexes() (indexes []sqldialect.Index) {
	for _, key := range m.declaredKeys() {
		key.Unique = true
		indexes = append(indexes, key.Index)
	}
	return indexes
}

// adviseIndex gives the tag that declares a unique index on columns. MySQL cannot index a string that has no size.
func (m *model) adviseIndex(name string, columns []string) string {
	var steps []string
	for i, column := range columns {
		f, tag := m.Fields[m.IndexOf(column)], "uniqueIndex"
		if len(columns) > 1 {
			tag += fmt.Sprintf(":%s,priority:%d", name, i+1)
		}
		if f.DataType == schema.String && f.Size == 0 {
			tag = "size:191;" + tag
		}
		steps = append(steps, fmt.Sprintf(`gorm:"%s" to %s`, tag, f.Name))
	}
	return "add " + strings.Join(steps, " and ")
}

// declaredTimeType returns the type of the column that AutoMigrate would create for f, if f is a time.
func declaredTimeType(db *gorm.DB, f *schema.Field) string {
	if !tagged.IsTime(f.FieldType) {
		return ""
	}
	if own, has := reflect.New(f.IndirectFieldType).Interface().(migrator.GormDataTypeInterface); has {
		if declared := own.GormDBDataType(db, f); declared != "" {
			return declared
		}
	}
	private := *f // MySQL's dialector writes to the field
	return db.DataTypeOf(&private)
}
