package manual

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

var recipesPage = filepath.Join(root, "docs", "recipes.md")

// The page leaves out the tests' checks, so each of its lines must be here, in the same order.
func TestTheRecipesAreThoseThatRun(t *testing.T) {
	source, err := os.ReadFile("recipes_test.go")
	require.NoError(t, err)
	blocks := goBlock.FindAllStringSubmatch(pages(t)[recipesPage], -1)
	require.NotEmpty(t, blocks)
	rest := string(source)
	for _, block := range blocks {
		for line := range strings.Lines(block[1]) {
			var found bool
			_, rest, found = strings.Cut(rest, strings.TrimSpace(line))
			require.True(t, found, "no test runs this line: %s", line)
		}
	}
}

func TestSeeds(t *testing.T) {
	type Role struct {
		ID   int64 `idgen:"segment,biz=role,start=1000"`
		Name string
	}
	withPlugin(t, &Role{}, func(t *testing.T, db *gorm.DB, _ *gormplugin.Plugin) {
		for range 2 {
			seeds := []Role{{ID: 1, Name: "admin"}, {ID: 2, Name: "guest"}}
			err := db.Clauses(clause.OnConflict{DoNothing: true}).Create(&seeds).Error
			require.NoError(t, err)

			editor := Role{Name: "editor"}
			err = db.Create(&editor).Error // gets 1000
			require.NoError(t, err)
		}
		var roles []Role
		require.NoError(t, db.Order("id").Find(&roles).Error)
		assert.Equal(t, []Role{{1, "admin"}, {2, "guest"}, {1000, "editor"}, {1001, "editor"}}, roles)
	})
}

func nextProduct(t *testing.T, db *gorm.DB) int64 {
	t.Helper()
	var product Product
	require.NoError(t, db.Create(&product).Error)
	return product.ID
}

func TestFixturesInSQL(t *testing.T) {
	withPlugin(t, &Product{}, func(t *testing.T, db *gorm.DB, ids *gormplugin.Plugin) {
		ctx := t.Context()
		require.EqualValues(t, 1, nextProduct(t, db))

		err := db.Exec("INSERT INTO products (id, name) VALUES (2, 'tea'), (50, 'milk')").Error
		require.NoError(t, err)
		err = ids.Generator().Segment("product").Skip(ctx, 2, 50) // the next product gets 51
		require.NoError(t, err)
		assert.EqualValues(t, 51, nextProduct(t, db))

		require.NoError(t, db.Exec("INSERT INTO products (id) VALUES (52), (53)").Error)
		require.Error(t, db.Create(&Product{}).Error, "without Skip")
		assert.Greater(t, nextProduct(t, db), int64(53))
	})
}

type Product struct {
	ID   int64 `idgen:"segment,biz=product"`
	Name string
}

func TestImportWithOldIDs(t *testing.T) {
	withPlugin(t, &Product{}, func(t *testing.T, db *gorm.DB, _ *gormplugin.Plugin) {
		products := []Product{{ID: 7, Name: "tea"}, {ID: 90_000, Name: "milk"}, {Name: "sugar"}}
		err := db.CreateInBatches(&products, 500).Error // sugar gets 90001
		require.NoError(t, err)
		var stored []Product
		require.NoError(t, db.Order("id").Find(&stored).Error)
		assert.Equal(t, []Product{{7, "tea"}, {90_000, "milk"}, {90_001, "sugar"}}, stored)
	})
}

type Post struct {
	ID        int64 `idgen:"snowflake"`
	CreatedAt time.Time
}

func importPosts(ctx context.Context, db *gorm.DB, gen *core.Generator, posts []Post) error {
	backfill, err := gen.Backfill(ctx) // once for the whole import
	if err != nil {
		return err
	}
	for i := range posts {
		if posts[i].ID, err = backfill.At(ctx, posts[i].CreatedAt); err != nil {
			return err
		}
	}
	return db.CreateInBatches(&posts, 500).Error
}

func TestImportAtPastTimes(t *testing.T) {
	withPlugin(t, &Post{}, func(t *testing.T, db *gorm.DB, ids *gormplugin.Plugin) {
		then := time.Date(2022, 5, 1, 0, 0, 0, 0, time.UTC)
		posts := []Post{{CreatedAt: then}, {CreatedAt: then.AddDate(-1, 0, 0)}, {CreatedAt: then}}
		require.NoError(t, importPosts(t.Context(), db, ids.Generator(), posts))
		for _, post := range posts {
			parts, err := core.DefaultLayout().Decode(post.ID)
			require.NoError(t, err)
			assert.WithinDuration(t, post.CreatedAt, parts.Time, 0)
		}
	})
}

func TestIDsForRawSQLAndForAFileName(t *testing.T) {
	type Receipt struct {
		ID     int64  `idgen:"segment,scramble=10"`
		Number string `idgen:"gapless,biz=receipt,format=R-{n:4}" gorm:"size:32;uniqueIndex"`
	}
	withPlugin(t, &Receipt{}, func(t *testing.T, db *gorm.DB, ids *gormplugin.Plugin) {
		var receipt Receipt
		err := db.Transaction(func(tx *gorm.DB) error {
			if err := ids.Fill(tx, &receipt); err != nil { // ten digits, and R-0001
				return err
			}
			return tx.Exec("INSERT INTO receipts (id, number) VALUES (?, ?)", receipt.ID, receipt.Number).Error
		})
		require.NoError(t, err)
		assert.Regexp(t, `^\d{10} R-0001$`, fmt.Sprint(receipt.ID, " ", receipt.Number))

		var scanned Receipt
		err = ids.Fill(db, &scanned, "ID")
		require.NoError(t, err)
		name := fmt.Sprintf("receipts/%d.pdf", scanned.ID) // store the file first
		err = db.Create(&scanned).Error
		require.NoError(t, err)
		var stored Receipt
		require.NoError(t, db.First(&stored, "number = ?", "R-0002").Error)
		assert.Equal(t, fmt.Sprintf("receipts/%d.pdf", stored.ID), name)
	})
}

func TestIDsForCopy(t *testing.T) {
	dbtest.Each(t, []dbtest.Engine{dbtest.Postgres}, func(t *testing.T, d dbtest.Database) {
		ctx := t.Context()
		db, ids := openWithPlugin(t, d, &Product{})
		require.NoError(t, db.Exec("INSERT INTO products (id) VALUES (40)").Error)
		conn, dialErr := pgx.Connect(ctx, d.DSN)
		require.NoError(t, dialErr)
		defer func() { assert.NoError(t, conn.Close(ctx)) }()

		products := make([]Product, 10_000)
		err := ids.Fill(db, products)
		require.NoError(t, err)

		source := pgx.CopyFromSlice(len(products), func(i int) ([]any, error) {
			return []any{products[i].ID, products[i].Name}, nil
		})
		_, err = conn.CopyFrom(ctx, pgx.Identifier{"products"}, []string{"id", "name"}, source)
		require.NoError(t, err)
		assert.EqualValues(t, 10_041, nextProduct(t, db))
	})
}

func TestNumbersForEachTenant(t *testing.T) {
	type Ticket struct {
		ID       core.ID `idgen:"snowflake"`
		TenantID int64   `gorm:"uniqueIndex:ticket_number"`
		Number   int64   `idgen:"gapless,biz=ticket,per=TenantID" gorm:"uniqueIndex:ticket_number"`
	}
	withPlugin(t, &Ticket{}, func(t *testing.T, db *gorm.DB, _ *gormplugin.Plugin) {
		tickets := []Ticket{{TenantID: 7}, {TenantID: 8}, {TenantID: 7}}
		err := db.Create(&tickets).Error // the numbers are 1, 1 and 2
		require.NoError(t, err)
		assert.Equal(t, []int64{1, 1, 2}, []int64{tickets[0].Number, tickets[1].Number, tickets[2].Number})
	})
}

func TestDeletingATenant(t *testing.T) {
	type Ticket struct {
		ID       core.ID `idgen:"snowflake"`
		TenantID int64   `gorm:"uniqueIndex:ticket_number"`
		Number   int64   `idgen:"gapless,biz=ticket,per=TenantID" gorm:"uniqueIndex:ticket_number"`
	}
	withPlugin(t, &Ticket{}, func(t *testing.T, db *gorm.DB, ids *gormplugin.Plugin) {
		require.NoError(t, db.Create([]Ticket{{TenantID: 7}, {TenantID: 8}, {TenantID: 7}}).Error)
		err := db.Transaction(func(tx *gorm.DB) error {
			audit, err := ids.Audit(tx.Where("tenant_id = ?", 7), &Ticket{}, "Number")
			if err != nil {
				return err
			}
			for _, counter := range audit.Counters {
				names := []string{counter.Name, "#first," + counter.Name, "#passed," + counter.Name}
				if err := tx.Exec("DELETE FROM id_gapless WHERE counter IN ?", names).Error; err != nil {
					return err
				}
			}
			return tx.Unscoped().Delete(&Ticket{}, "tenant_id = ?", 7).Error
		})
		require.NoError(t, err)

		audit, err := ids.Audit(db, &Ticket{}, "Number")
		require.NoError(t, err)
		assert.Equal(t, "OK: 1 numbered row in 1 counter", audit.String())
		next := []Ticket{{TenantID: 7}, {TenantID: 8}}
		require.NoError(t, db.Create(next).Error)
		assert.Equal(t, []int64{1, 2}, []int64{next[0].Number, next[1].Number})
	})
}

func TestAStagingCopy(t *testing.T) {
	type Invoice struct {
		ID     int64  `idgen:"segment"`
		Number string `idgen:"gapless,biz=invoice,prefix=INV-,width=6" gorm:"size:32;uniqueIndex"`
		Code   int64  `idgen:"segment,biz=code,scramble=10" gorm:"uniqueIndex"`
	}
	// To idgen, a whole copy is the same database with other processes.
	dbtest.Each(t, everyDatabase(), func(t *testing.T, d dbtest.Database) {
		db, ids := openWithPlugin(t, d, &Invoice{})
		require.NoError(t, db.Create(make([]Invoice, 2)).Error)
		require.NoError(t, ids.Close())

		db, ids = openWithPlugin(t, d, &Invoice{})
		err := ids.Register(&Invoice{}, "Number", "gapless,biz=invoice,prefix=TEST-,width=6") // only in staging
		require.NoError(t, err)
		var next Invoice
		require.NoError(t, db.Create(&next).Error)
		assert.Equal(t, "TEST-000003", next.Number)
		require.NoError(t, ids.Close())

		require.NoError(t, db.Migrator().DropTable("id_segment", "id_gapless", "id_key"))
		db, _ = openWithPlugin(t, d, &Invoice{})
		var above Invoice
		require.NoError(t, db.Create(&above).Error)
		assert.Greater(t, above.ID, next.ID)
		assert.Equal(t, "INV-000003", above.Number)
	})
}

//nolint:thelper // it is printed in the manual, as short as it can be
func useTestIDs(t *testing.T, db *gorm.DB, settings core.Config) {
	ids := gormplugin.New(gormplugin.Config{Store: core.NewMemoryStore(), Core: settings})
	if err := db.Use(ids); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ids.Close() })
}

func TestEachTestStartsFromOneOnAFixedDate(t *testing.T) {
	type Order struct {
		ID     int64  `idgen:"segment"`
		Number string `idgen:"segment,biz=so,reset=day,format=SO-{yyyyMMdd}-{n},width=6" gorm:"size:32;uniqueIndex"`
	}
	dbtest.Each(t, everyDatabase(), func(t *testing.T, d dbtest.Database) {
		for range 2 {
			db := open(t, d)
			require.NoError(t, db.AutoMigrate(&Order{}))
			require.NoError(t, db.Exec("DELETE FROM orders").Error)

			noon := time.Date(2027, 3, 9, 12, 0, 0, 0, time.UTC)
			useTestIDs(t, db, core.Config{Now: func() time.Time { return noon }})

			var order Order
			err := db.Create(&order).Error // 1 and SO-20270309-000001
			require.NoError(t, err)
			assert.Equal(t, Order{1, "SO-20270309-000001"}, order)
			assert.False(t, db.Migrator().HasTable("id_segment"))
		}
	})
}
