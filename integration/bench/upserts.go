package main

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/migrate"
	entvisit "github.com/idgen/idgen/integration/entdb/shapes/visit"
)

// GORM's models of ent's Visit and Doc.
type (
	visit struct {
		ID               int64 `idgen:"segment,biz=visit"`
		Slug, Note, Desk string
		SeenAt           time.Time
		Turn             int64 `idgen:"segment,biz=turn,per=Desk,reset=day,at=SeenAt,zone=UTC"`
	}
	doc struct {
		ID, ShopID int64
		Slug, Note string
		Number     string `idgen:"gapless,biz=doc,per=ShopID,prefix=INV-,width=4"`
	}
)

// upsert writes a row for each slug, in one scope.
type upsert func(scope int64, slugs []string)

func upserts(b *bench) {
	b.costTable("An upsert of rows of which half are stored", "By hand")
	b.eachSite(func(s *site) {
		client, hand := s.shapes(migrate.ShopsTable, migrate.DocsTable, migrate.VisitsTable), handBooks{s, s.farPool()}
		db, _ := s.farGORM(gormplugin.Config{})
		db = db.Clauses(clause.OnConflict{
			Columns: []clause.Column{{Name: "slug"}}, DoUpdates: clause.AssignmentColumns([]string{"note"}),
		}).WithContext(context.Background())
		gormVisits := func(desk int64, slugs []string) {
			check(db.Create(each(slugs, func(slug string) visit { return visit{Desk: fmt.Sprint(desk), Slug: slug} })).Error)
		}
		entVisits := func(desk int64, slugs []string) {
			check(client.Visit.MapCreateBulk(slugs, func(c *shapes.VisitCreate, i int) {
				c.SetDesk(fmt.Sprint(desk)).SetSlug(slugs[i])
			}).OnConflictColumns(entvisit.FieldSlug).UpdateNote().Exec(context.Background()))
		}
		gormDocs := func(shop int64, slugs []string) { // ent has no upsert of gapless numbers
			check(db.Create(each(slugs, func(slug string) doc { return doc{ShopID: shop, Slug: slug} })).Error)
		}
		for _, half := range []int{s.scaled(5), s.scaled(500)} {
			costs := s.costs(5, each([]upsert{hand.upsertVisits, gormVisits, entVisits, hand.upsertDocs, gormDocs},
				func(u upsert) job { return s.upserting(u, half) })...)
			segments, gapless := fmt.Sprint(2*half, " rows, segment key and number"), fmt.Sprint(2*half, " rows, gapless")
			s.costRow(segments, "GORM", costs[1], costs[0])
			s.costRow(segments, "ent", costs[2], costs[0])
			s.costRow(gapless, "GORM", costs[4], costs[3])
		}
	})
}

func (s *site) upserting(write upsert, half int) job {
	scope := s.newTenant()
	s.exec(s.direct, "INSERT INTO shops (id) VALUES (?)", scope)
	return func() func() {
		slugs := each(s.fresh(2*half), func(n int64) string { return fmt.Sprint(n) })
		write(scope, slugs[:half])
		return func() { write(scope, slugs) }
	}
}

// upsertVisits takes its keys and numbers from a variable, and does not learn the stored ones.
func (b handBooks) upsertVisits(desk int64, slugs []string) {
	var args []any
	for i, n := range b.fresh(len(slugs)) {
		args = append(args, -n, slugs[i], fmt.Sprint(desk), time.Now(), n)
	}
	b.exec(b.db, "INSERT INTO visits (id, slug, desk, seen_at, turn) VALUES "+repeated("(?, ?, ?, ?, ?)", len(slugs))+
		b.onConflict("slug", "note = ''"), args...)
}

// upsertDocs relies on the stored slugs coming first.
func (b handBooks) upsertDocs(shop int64, slugs []string) {
	b.inTx(func(tx *sql.Tx) {
		stored := b.query(tx, []any{new(string)}, "SELECT slug FROM docs WHERE slug IN ("+repeated("?", len(slugs))+
			") FOR UPDATE", each(slugs, func(slug string) any { return slug })...)
		last := b.draw(tx, shop, len(slugs)-stored)
		var args []any
		for i, slug := range slugs {
			var number any
			if i >= stored {
				last++
				number = fmt.Sprintf("INV-%04d", last)
			}
			args = append(args, shop, slug, number)
		}
		b.exec(tx, "INSERT INTO docs (shop_id, slug, number) VALUES "+repeated("(?, ?, ?)", len(slugs))+
			b.onConflict("slug", "note = ''"), args...)
	})
}
