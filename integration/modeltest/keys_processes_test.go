package modeltest

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	sqlschema "entgo.io/ent/dialect/sql/schema"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/migrate"
	"github.com/idgen/idgen/integration/entdb/shapes/post"
	_ "github.com/idgen/idgen/integration/entdb/shapes/runtime"
	"github.com/idgen/idgen/schema"
)

// openPool returns a pool that its process closes, after its generator.
func openPool(t *testing.T, d dbtest.Database) *sql.DB {
	db, err := sql.Open(d.Driver, d.DSN)
	require.NoError(t, err)
	return db
}

func entDriver(d dbtest.Database, db *sql.DB) *entsql.Driver {
	if d.Dialect == schema.SQLite {
		return entsql.OpenDB(dialect.SQLite, db)
	}
	return entsql.OpenDB(string(d.Dialect), db)
}

func createTables(t *testing.T, d dbtest.Database) {
	tables, err := sqlschema.CopyTables([]*sqlschema.Table{migrate.PostsTable}) // a migration writes to its tables
	require.NoError(t, err)
	migrator, err := sqlschema.NewMigrate(entDriver(d, d.Open(t)))
	require.NoError(t, err)
	require.NoError(t, migrator.Create(t.Context(), tables...))
}

// Post is GORM's model of ent's entity.
type Post struct {
	ID         int64  `idgen:"segment"`
	PostNo     string `idgen:"segment,biz=post_no,prefix=P-,width=6"`
	Trace      int64  `idgen:"snowflake"`
	Slug, Body string
}

type gormProcess struct {
	db   *gorm.DB
	pool *sql.DB
	ids  *gormplugin.Plugin
}

func startGORM(t *testing.T, d dbtest.Database) process {
	p := gormProcess{pool: openPool(t, d), ids: gormplugin.New(gormplugin.Config{})}
	var err error
	p.db, err = gorm.Open(d.Dialector(p.pool), &gorm.Config{Logger: logger.Discard})
	require.NoError(t, err)
	require.NoError(t, p.db.Use(p.ids))
	return p
}

func (p gormProcess) send(rows []row, statement func(value any) *gorm.DB) error {
	posts := make([]Post, len(rows))
	for i, r := range rows {
		posts[i] = Post{ID: r.id, Slug: r.slug, Body: r.body}
	}
	err := statement(&posts).Error
	for i := range rows {
		rows[i].id = posts[i].ID
	}
	return err
}

func (p gormProcess) create(rows []row) error { return p.send(rows, p.db.Create) }

func (p gormProcess) save(rows []row) error { return p.send(rows, p.db.Save) }

func (p gormProcess) upsert(r *row) error {
	rows := []row{*r}
	onSlug := clause.OnConflict{
		Columns: []clause.Column{{Name: "slug"}}, DoUpdates: clause.AssignmentColumns([]string{"body"}),
	}
	err := p.send(rows, p.db.Clauses(onSlug).Create)
	*r = rows[0]
	return err
}

func (p gormProcess) close() error { return errors.Join(p.ids.Close(), p.pool.Close()) }

type entProcess struct{ *shapes.Client }

func startEnt(t *testing.T, d dbtest.Database) process {
	return entProcess{shapes.NewClient(shapes.Driver(entDriver(d, openPool(t, d))))}
}

func (p entProcess) send(rows []row, configure func(*shapes.PostCreateBulk)) error {
	bulk := p.Post.MapCreateBulk(rows, func(c *shapes.PostCreate, i int) {
		c.SetSlug(rows[i].slug).SetBody(rows[i].body)
		if rows[i].id != 0 {
			c.SetID(rows[i].id)
		}
	})
	configure(bulk)
	posts, err := bulk.Save(context.Background())
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i].id = posts[i].ID
	}
	return err
}

func (p entProcess) create(rows []row) error { return p.send(rows, func(*shapes.PostCreateBulk) {}) }

func (p entProcess) save(rows []row) error {
	return p.send(rows, func(bulk *shapes.PostCreateBulk) {
		updateBody := entsql.ResolveWith(func(u *entsql.UpdateSet) { u.SetExcluded(post.FieldBody) })
		bulk.OnConflict(entsql.ConflictColumns(post.FieldID), updateBody)
	})
}

func (p entProcess) upsert(r *row) (err error) {
	create := p.Post.Create().SetSlug(r.slug).SetBody(r.body)
	r.id, err = create.OnConflictColumns(post.FieldSlug).UpdateBody().ID(context.Background())
	return err
}

func (p entProcess) close() error { return p.Close() }
