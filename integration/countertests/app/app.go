// Package app is one small application, written with GORM, with ent and with no ORM, so that a test can be written
// once for all three. It uses only idgen's public API, as the manual shows it.
package app

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

// Row is a row of any [Table]. An empty ID or Number asks for a new one.
type Row struct {
	ID       int64      `json:"id,omitempty"`
	Ref      string     `json:"ref"`
	Tenant   string     `json:"tenant"`
	Note     string     `json:"note"`
	Number   string     `json:"number,omitempty"`
	IssuedAt *time.Time `json:"issued_at,omitempty"`
}

// Creator inserts rows with one statement, and gives them the ids and numbers that it reports.
type Creator interface {
	Create(ctx context.Context, table Table, rows ...*Row) error
}

// Process is one running copy of the application, with a pool and a generator of its own.
type Process interface {
	Creator
	// Prepare is the start-up step for these tables. In ent it is for all tables.
	Prepare(ctx context.Context, tables ...Table) error
	SetNext(ctx context.Context, table Table, row Row, n int64) error
	Generator() *core.Generator
	Close() error
}

// Session is what an ORM can do both in and out of a transaction.
type Session interface {
	Creator
	// Update writes every field of a stored row, as a PUT handler does.
	Update(ctx context.Context, table Table, row *Row) error
	// Save is an upsert on the key that writes every field.
	Save(ctx context.Context, table Table, rows ...*Row) error
	// CreateMissing is an upsert that leaves the stored rows as they are, as GORM saves associations.
	CreateMissing(ctx context.Context, table Table, rows ...*Row) error
	// Assign numbers stored rows.
	Assign(ctx context.Context, table Table, rows ...*Row) error
	SetNext(ctx context.Context, table Table, row Row, n int64) error
	Exec(ctx context.Context, statement string) error
}

// Tx is a transaction.
type Tx interface {
	Session
	Commit() error
	Rollback() error
}

// ORM is a process that uses GORM or ent.
type ORM interface {
	Process
	Session
	Begin() (Tx, error)
	Peek(ctx context.Context, table Table, row Row) (string, error)
	Audit(ctx context.Context, table Table) (core.Audit, error)
	// InSchema creates rows in the tables of another schema.
	InSchema(name string) Creator
}

// Way is a way to write the application.
type Way[P Process] struct {
	Name  string
	Start func(dbtest.Database, core.Config) (P, error)
}

// ORMs are GORM and ent.
func ORMs() []Way[ORM] { return []Way[ORM]{{"gorm", StartGORM}, {"ent", StartEnt}} }

// Ways are GORM, ent and no ORM.
func Ways() []Way[Process] {
	return []Way[Process]{
		{"gorm", func(d dbtest.Database, cfg core.Config) (Process, error) { return StartGORM(d, cfg) }},
		{"ent", func(d dbtest.Database, cfg core.Config) (Process, error) { return StartEnt(d, cfg) }},
		{"plain", StartPlain},
	}
}

// copyFields copies between rows and models, whose fields have the same names in JSON.
func copyFields(to, from any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}

// readBack makes rows what the ORM's models are.
func readBack(rows []*Row, models any) error {
	var reported []Row
	err := copyFields(&reported, models)
	for i, row := range reported {
		*rows[i] = row
	}
	return err
}

// withModels calls send with a pointer to a slice of pointers to the table's structs, which are copies of rows.
func withModels(table Table, rows []*Row, send func(models any) error) error {
	models := reflect.New(reflect.SliceOf(reflect.PointerTo(table.model))).Interface()
	if err := copyFields(models, rows); err != nil {
		return err
	}
	return errors.Join(send(models), readBack(rows, models))
}

// withModel is withModels for a pointer to one struct.
func withModel(table Table, row *Row, send func(model any) error) error {
	return withModels(table, []*Row{row}, func(models any) error {
		return send(reflect.ValueOf(models).Elem().Index(0).Interface())
	})
}
