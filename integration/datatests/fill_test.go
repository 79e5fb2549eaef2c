package datatests

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

type Voucher struct {
	ID   int64  `idgen:"segment,scramble=9" gorm:"autoIncrement:false"`
	Code string `idgen:"segment,biz=code,format={ID}-{n}" gorm:"size:30;uniqueIndex"`
	Paid *int64 `idgen:"gapless,biz=paid,deferred" gorm:"uniqueIndex"`
}

func TestFillGoesByTheModelsOwnTags(t *testing.T) {
	each(t, func(s site) {
		holds(s, Voucher{ID: 1, Code: "1-41"})
		p, rows := s.start(), []Voucher{{}, {ID: 2, Code: "2-50"}}
		require.NoError(s, p.ids.Fill(p.DB, rows))
		require.GreaterOrEqual(s, rows[0].ID, int64(1e8), "it is scrambled")
		require.Equal(s, []Voucher{{ID: rows[0].ID, Code: core.ID(rows[0].ID).String() + "-51"}, {ID: 2, Code: "2-50"}}, rows)
		require.EqualValues(s, 1, dbtest.Value[int](s, s.pool, "SELECT COUNT(*) FROM vouchers"))
		require.Equal(s, rows[0], create(s, p, rows[0]), "a create keeps them")

		var one Voucher
		require.NoError(s, p.ids.Fill(p.DB, &one, "code"))
		require.Equal(s, core.ID(one.ID).String()+"-52", one.Code, "the key that it shows is filled with it")
	})
}

func TestFillDrawsAGaplessNumberInTheCallersTransaction(t *testing.T) {
	each(t, func(s site) {
		holds[Invoice](s)
		p := s.start()
		require.NoError(s, p.ids.Prepare(s.Context(), &Invoice{}))
		s.requireRefusal(p.ids.Fill(p.DB, &Invoice{}), core.ErrUnsupported, "Invoice.Number", "transaction")

		tx := p.Begin()
		require.NoError(s, p.ids.Fill(tx, &Invoice{}))
		require.NoError(s, tx.Rollback().Error)

		invoice := Invoice{Prefix: "A"}
		require.NoError(s, p.Transaction(func(tx *gorm.DB) error {
			if err := p.ids.Fill(tx, &invoice); err != nil {
				return err
			}
			return tx.Exec("INSERT INTO invoices (tenant, prefix, issued_at, number) VALUES (0, 'A', ?, ?)",
				invoice.IssuedAt, invoice.Number).Error
		}))
		require.WithinDuration(s, time.Now(), *invoice.IssuedAt, time.Minute)
		require.Equal(s, invoice.IssuedAt.UTC().Format("A-2006")+"-000001", invoice.Number)
		require.Regexp(s, "-000002$", create(s, p, Invoice{}).Number)
	})
}

func TestFillLeavesNothingBehindAfterAnError(t *testing.T) {
	type Receipt struct {
		ID     int64  `idgen:"segment"`
		Number string `idgen:"gapless,prefix=R-" gorm:"size:20;uniqueIndex"`
	}
	each(t, func(s site) {
		holds(s, Receipt{ID: 1, Number: "first"})
		p, receipt := s.start(), Receipt{}
		require.NoError(s, p.ids.Prepare(s.Context(), &Receipt{}))
		require.ErrorIs(s, p.Transaction(func(tx *gorm.DB) error { return p.ids.Fill(tx, &receipt) }), core.ErrRefused)
		require.Zero(s, receipt)
		require.NoError(s, p.ids.Fill(p.DB, &receipt, "ID"))
		require.Positive(s, receipt.ID)
	})
}

func TestFillRefusesWhatItCannotFill(t *testing.T) {
	on(t, []dbtest.Engine{dbtest.SQLite}, func(s site) {
		holds[Customer](s)
		p, twice := s.start(), &Customer{}
		for want, err := range map[string]error{
			"pointer":          p.ids.Fill(p.DB, Customer{}),
			"none of which is": p.ids.Fill(p.DB, []*Customer{nil}),
			"list it once":     p.ids.Fill(p.DB, []*Customer{twice, twice}),
			"model":            p.ids.Fill(p.DB, nil),
			"nothing to give":  p.ids.Fill(p.DB, &Sale{}),
			"no idgen tag":     p.ids.Fill(p.DB, &Customer{}, "Name"),
			"no field":         p.ids.Fill(p.DB, &Customer{}, "Nome"),
			"uses this plugin": p.ids.Fill(s.plain, &Customer{}),
		} {
			require.ErrorContains(s, err, want)
		}
		require.NoError(s, p.ids.Fill(p.DB, []Customer{}))
	})
}
