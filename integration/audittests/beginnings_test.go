package audittests

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestTheFirstInvoicesAreMissed(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, _ dbtest.Database) {
		j.issue(7, in2027, 4)
		j.must(j.Exec("DELETE FROM invoices WHERE number IN ('2027-1', '2027-2')"))
		want := []string{
			"docs,2027,7: no row has 1 to 2; if an older idgen began it at 3, run: idgen began 'docs,2027,7' 3",
		}
		require.Equal(t, want, j.findings(j.DB))
		require.Equal(t, want, j.findings(j.Where("tenant_id = ?", 7)))

		// An earlier release would have left just this behind if the series had begun at 3.
		require.NoError(t, j.store.SetGaplessFirst(t.Context(), "docs,2027,7", 3))
		require.Empty(t, j.findings(j.DB))
	})
}

func TestASeriesThatBeginsAboveOneIsProvedFromThere(t *testing.T) {
	old := func() []Invoice {
		return []Invoice{
			{TenantID: 7, IssuedAt: in2027, Number: "2027-319"}, {TenantID: 7, IssuedAt: in2027, Number: "2027-318"},
		}
	}
	setNexts := func(numbers ...int64) func(*job) {
		return func(j *job) {
			for _, n := range numbers {
				require.NoError(j.t, j.setNext(n))
				require.Empty(j.t, j.findings(j.DB), "before the first invoice")
				require.Empty(j.t, j.findings(j.Where("tenant_id = ?", 7)))
			}
		}
	}
	for name, begin := range map[string]func(*job){
		"SetNext":                 setNexts(318),
		"SetNext, corrected down": setNexts(3180, 318),
		"SetNext, corrected up":   setNexts(31, 1, 318),
		"an import":               func(j *job) { j.must(importing(j.DB).Create(old())) },
		"rows that were there":    func(j *job) { j.must(j.Exec(insertOld, in2027, in2027)) },
		"RaiseGapless, as by hand": func(j *job) {
			_, err := j.store.RaiseGapless(j.t.Context(), "docs,2027,7", 317)
			require.NoError(j.t, err)
		},
		"an import after others were rolled back": func(j *job) {
			j.rollBack(func(tx *gorm.DB) error { return tx.Create(&Invoice{TenantID: 7, IssuedAt: in2027}).Error })
			j.rollBack(func(tx *gorm.DB) error { return importing(tx).Create(old()[:1]).Error })
			j.must(importing(j.DB).Create(old()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachJob(t, func(t *testing.T, j *job, _ dbtest.Database) {
				begin(j)
				j.issue(7, in2027, 2)
				require.Empty(t, j.findings(j.DB))
				j.must(j.Exec("DELETE FROM invoices WHERE number = '2027-318'"))
				require.Equal(t, []string{"docs,2027,7: no row has 318"}, j.findings(j.DB))
				require.Equal(t, []string{"docs,2027,7: no row has 318"}, j.findings(j.Where("tenant_id = ?", 7)))
			})
		})
	}
}

const insertOld = "INSERT INTO invoices (tenant_id, issued_at, number) VALUES (7, ?, '2027-319'), (7, ?, '2027-318')"

func TestOnlyAnUnusedSeriesMovesItsBeginning(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, _ dbtest.Database) {
		j.issue(7, in2027, 1)
		j.must(j.Exec("DELETE FROM invoices"))
		require.NoError(t, j.setNext(10))
		j.must(importing(j.DB).Create(&Invoice{TenantID: 7, IssuedAt: in2027, Number: "2027-12"}))
		require.Len(t, j.findings(j.DB), 1)
		require.Contains(t, j.findings(j.DB)[0], "no row has 1 to 11")

		// Neither does a beginning that was rolled back count.
		j.rollBack(func(tx *gorm.DB) error {
			return j.ids.SetNext(tx, &Invoice{TenantID: 8, IssuedAt: in2027}, "Number", 3)
		})
		j.issue(8, in2027, 3)
		j.must(j.Exec("DELETE FROM invoices WHERE number = '2027-1'"))
		require.Len(t, j.findings(j.Where("tenant_id = ?", 8)), 1)
	})
}

func TestAPlainSeriesRecordsItsStartAndItsOldRows(t *testing.T) {
	type Receipt struct {
		ID     int64
		Number int64 `idgen:"gapless,start=1000" gorm:"unique"`
	}
	type ReceiptWithNoStart struct {
		ID     int64
		Number int64 `idgen:"gapless,biz=receipts" gorm:"unique"`
	}
	for name, oldRows := range map[string]string{"start": "", "old rows": "INSERT INTO receipts (number) VALUES (1000)"} {
		t.Run(name, func(t *testing.T) {
			eachJob(t, func(t *testing.T, j *job, _ dbtest.Database) {
				require.NoError(t, j.AutoMigrate(&Receipt{}))
				if oldRows != "" {
					j.must(j.Exec(oldRows))
				}
				j.must(j.Create([]Receipt{{}, {}}))
				j.must(j.Exec("DELETE FROM receipts WHERE number = 1000"))
				result, err := j.ids.Audit(j.Table("receipts"), &ReceiptWithNoStart{}, "Number")
				require.NoError(t, err)
				missing := core.Finding{Kind: core.FindingMissing, Counter: "receipts", First: 1000, Last: 1000}
				require.Equal(t, []core.Finding{missing}, result.Findings)
			})
		})
	}
}
