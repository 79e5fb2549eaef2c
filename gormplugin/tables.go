package gormplugin

import (
	"regexp"
	"strings"
	"time"

	"gorm.io/gorm"
	gormschema "gorm.io/gorm/schema"

	"github.com/idgen/idgen/schema"
)

// Tables returns models of idgen's own tables, under their default names. A tool that plans migrations from GORM
// models drops every table that has no model, and the counters would go with them. So list these beside your own:
//
//	statements, err := gormschema.New("mysql").Load(append(gormplugin.Tables(), &Order{})...) // Atlas's provider
//
// They are for migrations only. Never write a row through them.
func Tables() []any { return []any{&segmentTable{}, &workerTable{}, &gaplessTable{}, &keyTable{}} }

type segmentTable struct {
	ID           integerColumn `gorm:"column:id;primaryKey;not null" idgen:"-"`
	BusinessType textColumn    `gorm:"column:business_type;not null;uniqueIndex:uk_business_type"`
	MaxID        integerColumn `gorm:"column:max_id;not null;default:0"`
	Step         integerColumn `gorm:"column:step;not null;default:1000"`
	Version      integerColumn `gorm:"column:version;not null;default:0"`
	Created      timeColumn    `gorm:"column:created_at;not null;default:CURRENT_TIMESTAMP"`
	Updated      timeColumn    `gorm:"column:updated_at;not null;default:CURRENT_TIMESTAMP"`
}

func (segmentTable) TableName() string { return string(schema.Segment) }

type workerTable struct {
	WorkerID    integerColumn `gorm:"column:worker_id;primaryKey;autoIncrement:false;not null" idgen:"-"`
	Holder      textColumn    `gorm:"column:holder;not null"`
	SinceTick   integerColumn `gorm:"column:since_tick;not null"`
	CeilingTick integerColumn `gorm:"column:ceiling_tick;not null"`
	Version     integerColumn `gorm:"column:version;not null"`
	Layout      textColumn    `gorm:"column:layout;not null"`
}

func (workerTable) TableName() string { return string(schema.Worker) }

type gaplessTable struct {
	Counter    textColumn    `gorm:"column:counter;primaryKey;not null"`
	LastNumber integerColumn `gorm:"column:last_number;not null"`
}

func (gaplessTable) TableName() string { return string(schema.Gapless) }

type keyTable struct {
	Biz    textColumn    `gorm:"column:biz;primaryKey;not null"`
	Digits integerColumn `gorm:"column:digits;not null"`
	Secret textColumn    `gorm:"column:secret;not null"`
}

func (keyTable) TableName() string { return string(schema.Key) }

// A gorm tag can name only one SQL type for all databases, so these types look theirs up in package schema.
type (
	integerColumn int64
	textColumn    string
	timeColumn    time.Time
)

func (integerColumn) GormDBDataType(db *gorm.DB, f *gormschema.Field) string { return typeInDDL(db, f) }

func (timeColumn) GormDBDataType(db *gorm.DB, f *gormschema.Field) string { return typeInDDL(db, f) }

// GormDBDataType adds MySQL's collation, which the DDL sets for the whole table and a model cannot. Without it, two
// names that differ only in letter case would be one counter.
func (textColumn) GormDBDataType(db *gorm.DB, f *gormschema.Field) string {
	if db.Name() == string(schema.MySQL) {
		return typeInDDL(db, f) + " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	}
	return typeInDDL(db, f)
}

// statedInTags matches the parts of a column's definition that GORM adds from the field's tag.
var statedInTags = regexp.MustCompile(` NOT NULL| DEFAULT (\d+|CURRENT_TIMESTAMP)|,$`)

// typeInDDL returns f's SQL type. On a database that idgen has no DDL for it returns "", and GORM chooses one.
func typeInDDL(db *gorm.DB, f *gormschema.Field) string {
	statements, _ := schema.DDL(schema.Dialect(db.Name()), schema.Table(f.Schema.Table), "")
	for line := range strings.Lines(strings.Join(statements, "\n")) {
		if definition, found := strings.CutPrefix(strings.TrimSpace(line), f.DBName+" "); found {
			return statedInTags.ReplaceAllString(definition, "")
		}
	}
	return ""
}
