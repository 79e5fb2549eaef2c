package statement

import (
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"
)

// AsUpdateOf returns a copy of db whose statement is set up as an update of model s would be: with its scopes applied,
// its conditions complete, and on the pool that a plugin such as dbresolver picks for writes. It gets all that from
// a dry run of an update that assigns nothing.
func AsUpdateOf(db *gorm.DB, s *schema.Schema) (*gorm.DB, error) {
	dry := db.Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true, AllowGlobalUpdate: true})
	dry = dry.Model(reflect.New(s.ModelType).Interface()).UpdateColumns(map[string]any{})
	dry.DryRun = false // the session has its own Config
	return dry, dry.Error
}
