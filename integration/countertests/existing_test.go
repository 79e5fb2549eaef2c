package countertests

// Package datatests has these rules in detail, through GORM. This file shows that both ORMs follow them.

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/schema"
)

func TestTheKeysOfDeletedRowsDoNotReturn(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		key := map[schema.Dialect]string{
			schema.MySQL: "BIGINT PRIMARY KEY AUTO_INCREMENT", schema.Postgres: "BIGSERIAL PRIMARY KEY",
			schema.SQLite: "INTEGER PRIMARY KEY AUTOINCREMENT",
		}[s.database.Dialect]
		s.exec(strings.Replace(app.Receipts.DDL(s.database.Dialect), "BIGINT PRIMARY KEY", key, 1),
			app.Receipts.NumberIndex())
		for range 5 {
			s.exec("INSERT INTO receipts (ref) VALUES ('')")
		}
		s.exec("DELETE FROM receipts WHERE id > 3")
		require.EqualValues(s, 6, s.create(s.start(), app.Receipts, app.Row{}).ID)
	})
}

func TestAGaplessCounterGoesOnFromOldTextsOrWaitsForSetNext(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Invoices, app.Row{ID: 1, Tenant: "a", Number: "inv/317"},
			app.Row{ID: 2, Tenant: "b", Number: "No 9"})
		p, unreadable := s.start(), app.Row{Tenant: "b"}
		require.Equal(s, "INV-0318", s.create(p, app.Invoices, app.Row{Tenant: "a"}).Number)

		err := p.Create(s.Context(), app.Invoices, &app.Row{Tenant: "b"})
		require.ErrorIs(s, err, core.ErrRefused)
		s.requireRefusal(err, app.Invoices, "Number", "No 9", "SetNext")
		require.NoError(s, p.SetNext(s.Context(), app.Invoices, unreadable, 10))
		require.Equal(s, "INV-0010", s.create(p, app.Invoices, unreadable).Number)
	})
}

func TestASegmentCounterPassesOldNumbersInLowerCase(t *testing.T) {
	each(t, "", app.ORMs(), onlyMySQL, func(s ormSite) {
		s.createTable(app.Orders, numbered(strings.ToLower(orderText), 1, 3)...)
		require.EqualValues(s, 4, s.next(s.start(), app.Orders))
	})
}
