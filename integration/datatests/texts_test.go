package datatests

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

type Invoice struct {
	ID       int64
	Tenant   int64  `gorm:"uniqueIndex:invoice_number"`
	Prefix   string `gorm:"size:8"`
	IssuedAt *time.Time
	Number   string `idgen:"gapless,per=Tenant,reset=year,at=IssuedAt,zone=UTC,format={Prefix}-{yyyy}-{n:6}" gorm:"size:40;uniqueIndex:invoice_number"` //nolint:lll // a tag cannot be split
}

// byClock is the tag of an Invoice whose rows have no time.
const byClock = "gapless,per=Tenant,reset=year,format={Prefix}-{yyyy}-{n:6}"

func june(year int) *time.Time {
	at := time.Date(year, time.June, 1, 12, 0, 0, 0, time.UTC)
	return &at
}

func invoiceOf(year int, number string) Invoice {
	return Invoice{Prefix: "ACME", IssuedAt: june(year), Number: number}
}

// invoicesOf returns more rows than adoption takes as a sample.
func invoicesOf(year int, format string) (rows []Invoice) {
	for n := range 40 {
		rows = append(rows, invoiceOf(year, fmt.Sprintf(format, year, n+1)))
	}
	return rows
}

func (s site) startInYear(year int, tag string) process {
	return s.startTagged(onDay(*june(year), gormplugin.Config{}), &Invoice{}, "Number", tag)
}

func TestAdoptionImportsAndTheAuditReadATextAlike(t *testing.T) {
	for text, readable := range map[string]bool{
		"ACME/2027/0317": true, "acme-2027-317": true, "ACME_2027.000317": true, "ACME20270317": false, "317 of 2027": false,
	} {
		check := func(s site, p process) {
			audit, err := p.ids.Audit(p.DB, &Invoice{}, "Number")
			require.NoError(s, err)
			next := invoiceOf(2027, "")
			if err = p.Create(&next).Error; readable {
				require.NoError(s, err)
				require.Equal(s, "ACME-2027-000318", next.Number)
				require.NotContains(s, fmt.Sprint(audit.Findings), text)
			} else {
				s.requireRefusal(err, core.ErrRefused, "Invoice.Number", text, "SetNext", "start")
				require.Contains(s, fmt.Sprint(audit.Findings), text)
			}
		}
		t.Run("stored/"+text, func(t *testing.T) {
			each(t, func(s site) {
				holds(s, invoiceOf(2027, text))
				p := s.start()
				require.NoError(s, p.ids.Prepare(s.Context(), &Invoice{}))
				check(s, p)
			})
		})
		t.Run("imported/"+text, func(t *testing.T) {
			each(t, func(s site) {
				holds[Invoice](s)
				p, old := s.start(), invoiceOf(2027, text)
				require.NoError(s, p.ids.Prepare(s.Context(), &Invoice{}))
				require.NoError(s, p.WithContext(core.WithImport(s.Context())).Create(&old).Error)
				check(s, p)
			})
		})
	}
}

func TestOldSeparatorsAreReadWhereRowsHaveNoTime(t *testing.T) {
	each(t, func(s site) {
		holds(s, append(invoicesOf(2024, "ACME/%d/%04d"), invoiceOf(2025, "ACME/2025/0317"))...)
		require.Equal(s, "ACME-2025-000318", create(s, s.startInYear(2025, byClock), Invoice{Prefix: "ACME"}).Number)
	})
}

func TestABackdatedInvoiceGoesOnFromItsYearsOldForm(t *testing.T) {
	each(t, func(s site) {
		holds(s, append(invoicesOf(2027, "ACME-%d-%06d"), invoiceOf(2026, "ACME/2026/0317"), invoiceOf(2025, "No 9"))...)
		p, older := s.start(), invoiceOf(2025, "")
		require.Equal(s, "ACME-2026-000318", create(s, p, invoiceOf(2026, "")).Number)
		s.requireRefusal(p.Create(&older).Error, core.ErrRefused, "No 9")
	})
}

func TestAGaplessCounterThatCanReadNoneOfItsNumbersWaitsToBeTold(t *testing.T) {
	const byRow = byClock + ",at=IssuedAt,zone=UTC"
	for name, c := range map[string]struct {
		tag string
		at  *time.Time
	}{"dated": {byRow, june(2024)}, "with no at": {byClock, nil}, "with an empty at": {byRow, nil}} {
		t.Run(name, func(t *testing.T) {
			each(t, func(s site) {
				holds(s, Invoice{Number: "R2024No317", IssuedAt: c.at})
				p, draft := s.startInYear(2024, c.tag), invoiceOf(2024, "")
				_, err := p.ids.Peek(p.DB, &draft, "Number")
				s.requireRefusal(err, core.ErrRefused, "Invoice.Number", "SetNext")
				for range 2 { // a refusal records nothing
					s.requireRefusal(p.Create(&draft).Error, core.ErrRefused, "Invoice.Number", "SetNext")
				}
				other := invoiceOf(2024, "")
				other.Tenant = 8
				require.Equal(s, "ACME-2024-000001", create(s, p, other).Number)

				require.NoError(s, p.ids.SetNext(p.DB, &draft, "Number", 318))
				require.Equal(s, "ACME-2024-000318", create(s, p, draft).Number)
				require.Equal(s, "ACME-2025-000001", create(s, s.startInYear(2025, c.tag), invoiceOf(2025, "")).Number)
			})
		})
	}
	t.Run("start", func(t *testing.T) {
		each(t, func(s site) {
			holds(s, Invoice{Number: "R2024No317"})
			s.requireRefusal(s.startInYear(2024, "gapless,per=Tenant,prefix=I-").Create(&Invoice{}).Error, core.ErrRefused)
			require.Equal(s, "I-318", create(s, s.startInYear(2024, "gapless,per=Tenant,prefix=I-,start=318"), Invoice{}).Number)
		})
	})
	t.Run("a SetNext that is rolled back", func(t *testing.T) {
		each(t, func(s site) {
			holds(s, invoiceOf(2024, "R2024No317"))
			p, draft := s.start(), invoiceOf(2024, "")
			require.NoError(s, p.ids.Prepare(s.Context(), &Invoice{}))
			tx := p.Begin()
			require.NoError(s, p.ids.SetNext(tx, &draft, "Number", 318))
			require.NoError(s, tx.Rollback().Error)
			if err := p.Create(&draft).Error; err != nil {
				s.requireRefusal(err, core.ErrRefused, "SetNext")
			} else {
				require.Equal(s, "ACME-2024-000318", draft.Number)
			}
		})
	})
}

type Sale struct {
	ID     int64
	Store  int64
	Number string `gorm:"size:20;uniqueIndex"`
}

func TestANumberThatTouchesAFieldIsReadByThatFieldsValue(t *testing.T) {
	for _, tag := range []string{"segment", "segment,per=Store", "gapless", "gapless,per=Store"} {
		for _, way := range []string{"stored", "imported"} {
			t.Run(tag+"/"+way, func(t *testing.T) {
				each(t, func(s site) {
					p := s.startTagged(gormplugin.Config{}, &Sale{}, "Number", tag+",format={Store}{n},width=9")
					if old := (Sale{Store: 3, Number: "300000041"}); way == "stored" {
						holds(s, old)
					} else {
						holds[Sale](s)
						require.NoError(s, p.WithContext(core.WithImport(s.Context())).Create(&old).Error)
					}
					require.Equal(s, "3000000042", create(s, p, Sale{Store: 3}).Number)
				})
			})
		}
	}
}

func TestACounterPassesOldNumbersInLowerCase(t *testing.T) {
	for _, tag := range []string{"segment", "gapless", "segment,base=32"} {
		t.Run(tag, func(t *testing.T) {
			on(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(s site) {
				holds(s, Sale{Number: "so-1"}, Sale{Number: "so-2"})
				p := s.startTagged(gormplugin.Config{}, &Sale{}, "Number", tag+",prefix=SO-")
				require.Equal(s, "SO-3", create(s, p, Sale{}).Number)

				holds(s, Sale{Number: "so-4"}, Sale{Number: "so-5"})
				require.ErrorIs(s, p.Create(&Sale{}).Error, core.ErrIDTaken)
				create(s, p, Sale{})
			})
		})
	}
}

func TestTheSpacesOfACharColumnAreNoPartOfANumber(t *testing.T) {
	for _, tag := range []string{"segment", "gapless"} {
		t.Run(tag, func(t *testing.T) {
			each(t, func(s site) {
				s.exec("CREATE TABLE sales (id BIGINT PRIMARY KEY, store BIGINT, number CHAR(12) UNIQUE)",
					"INSERT INTO sales VALUES (1, 0, '3/2025')")
				p := s.startTagged(onDay(*june(2025), gormplugin.Config{}), &Sale{}, "Number", tag+",reset=year,format={n}/{yyyy}")
				require.Equal(s, "4/2025", create(s, p, Sale{ID: 2}).Number)
			})
		})
	}
}
