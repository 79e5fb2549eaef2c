package manual

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
)

func TestThePageOnInvoices(t *testing.T) {
	type Invoice struct {
		ID       core.ID `idgen:"snowflake"`
		TenantID int64   `gorm:"uniqueIndex:invoice_number"`
		Prefix   string  `gorm:"size:16"`
		IssuedAt *time.Time
		Number   *string `idgen:"gapless,deferred,per=TenantID,reset=year,at=IssuedAt,zone=Europe/Berlin,format={Prefix}-{yyyy}-{n},width=6" gorm:"size:40;uniqueIndex:invoice_number"` //nolint:lll // a tag cannot be split
	}
	text := page(t, "invoices.md")
	requireTagsOf[Invoice](t, text)
	withPlugin(t, &Invoice{}, func(t *testing.T, db *gorm.DB, ids *gormplugin.Plugin) {
		invoice := Invoice{TenantID: 7, Prefix: "ACME"}
		require.NoError(t, db.Create(&invoice).Error)
		require.Nil(t, invoice.Number)
		next, err := ids.Peek(db, &invoice, "Number")
		require.NoError(t, err)
		require.NoError(t, db.Transaction(func(tx *gorm.DB) error { return ids.Assign(tx, &invoice, "Number") }))
		year := strconv.Itoa(invoice.IssuedAt.Year())
		assert.Equal(t, "ACME-"+year+"-000001", *invoice.Number)
		assert.Equal(t, *invoice.Number, next)

		tag, err := core.ParseTag(captures(t, `ParseTag\("(.*)"\)`, text)[0])
		require.NoError(t, err)
		typed, err := tag.Canonical(" ACME/" + year + "/1 ")
		require.NoError(t, err)
		require.NoError(t, db.Where("tenant_id = ? AND number = ?", 7, typed).First(&Invoice{}).Error)

		invoice.TenantID = 8
		require.ErrorIs(t, db.Save(&invoice).Error, core.ErrNumberChange)
		require.NoError(t, ids.Reassign(db, &invoice, "Number"))

		left, err := ids.Audit(db.Where("tenant_id = ?", 7), &Invoice{}, "Number")
		require.NoError(t, err)
		assert.Len(t, left.Findings, 1, "the gap in the old tenant's numbers")

		require.NoError(t, ids.SetNext(db, &Invoice{TenantID: 9}, "Number", 318))
		continued := Invoice{TenantID: 9, Prefix: "ACME"}
		require.NoError(t, db.Create(&continued).Error)
		require.NoError(t, ids.Assign(db, &continued, "Number"))
		assert.Equal(t, "ACME-"+year+"-000318", *continued.Number)

		number := "ACME-2019-000317"
		old := []Invoice{{TenantID: 9, Prefix: "ACME", Number: &number}}
		require.NoError(t, db.WithContext(core.WithImport(t.Context())).Create(&old).Error)
		then := time.Date(2019, 6, 1, 0, 0, 0, 0, time.UTC)
		afterImport, err := ids.Peek(db, &Invoice{TenantID: 9, Prefix: "ACME", IssuedAt: &then}, "Number")
		require.NoError(t, err)
		assert.Equal(t, "ACME-2019-000318", afterImport)

		audit, err := ids.Audit(db.Where("tenant_id = ?", 9), &Invoice{}, "Number")
		require.NoError(t, err)
		assert.True(t, audit.OK(), audit)
		assert.Len(t, audit.Counters, 2)
	})
}

func TestThePageOnEachTenantsOwnSeries(t *testing.T) {
	type Invoice struct {
		ID       core.ID `idgen:"snowflake"`
		TenantID int64   `gorm:"uniqueIndex:invoice_number"`
		Zone     string
		Reset    string
		Pattern  string
		IssuedAt *time.Time
		Seq      *int64  `idgen:"gapless,deferred,per=TenantID,at=IssuedAt,zone=@Zone,reset=@Reset"`
		Number   *string `idgen:"text,of=Seq,format=@Pattern" gorm:"size:40;uniqueIndex:invoice_number"`
	}
	text := page(t, "tenants.md")
	requireTagsOf[Invoice](t, text)
	zone, pattern := captures(t, `Zone: "(.*?)"`, text)[0], captures(t, `Pattern: "(.*?)"`, text)[0]
	newYear := time.Date(2030, 12, 31, 12, 0, 0, 0, time.UTC) // it is 2031 in Auckland
	march, april := newYear.AddDate(0, 0, 70), newYear.AddDate(0, 0, 100)

	sample, err := core.SampleNumber(core.Settings{Zone: zone, Reset: core.PeriodYear, Pattern: pattern}, newYear)
	require.NoError(t, err)
	require.Contains(t, text, "in 2031, "+sample)

	withPlugin(t, &Invoice{}, func(t *testing.T, db *gorm.DB, ids *gormplugin.Plugin) {
		issue := func(reset, pattern string, at time.Time) (string, error) {
			invoice := Invoice{TenantID: 7, Zone: zone, Reset: reset, Pattern: pattern, IssuedAt: &at}
			if err := db.Create(&invoice).Error; err != nil {
				return "", err
			}
			if err := ids.Assign(db, &invoice, "Seq"); err != nil {
				return "", err
			}
			return *invoice.Number, nil
		}
		_, err := issue("year", "NZ-{n}", newYear)
		require.ErrorIs(t, err, core.ErrInvalidRow, "a yearly reset needs the year")

		for _, next := range []struct {
			reset, pattern string
			at             time.Time
			want           string
		}{
			{"year", pattern, newYear, sample},
			{"year", "{yy}/{n}", march, "31/2"},
			{"month", "{yyyyMM}-{n}", march, "203103-3"},
			{"month", "{yyyyMM}-{n}", april, "203104-1"},
		} {
			number, err := issue(next.reset, next.pattern, next.at)
			require.NoError(t, err)
			assert.Equal(t, next.want, number)
		}
		audit, err := ids.Audit(db, &Invoice{}, "Seq")
		require.NoError(t, err)
		assert.True(t, audit.OK(), audit)
	})
}
