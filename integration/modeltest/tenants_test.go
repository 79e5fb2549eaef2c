package modeltest

// Tenants change their zones, periods and patterns at random, while days, months and years end.

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// Statement is a document whose tenant chooses how it is numbered.
type Statement struct {
	ID       int64 `idgen:"segment"`
	TenantID int64 `gorm:"uniqueIndex:statement_number"`
	Zone     string
	Reset    core.Period
	Fiscal   time.Month
	Pattern  string
	IssuedAt *time.Time
	Seq      *int64  `idgen:"gapless,deferred,biz=doc,per=TenantID,at=IssuedAt,zone=@Zone,reset=@Reset,fiscal=@Fiscal"`
	Number   *string `idgen:"text,of=Seq,format=@Pattern" gorm:"size:40;uniqueIndex:statement_number"`
}

func (s Statement) settings() core.Settings {
	return core.Settings{Zone: s.Zone, Reset: s.Reset, Fiscal: s.Fiscal, Pattern: s.Pattern}
}

// period names the one that s's settings put at in, without idgen's help.
func (s Statement) period(t *testing.T, at time.Time) string {
	zone, err := time.LoadLocation(s.Zone)
	require.NoError(t, err)
	if at = at.In(zone); s.Fiscal != 0 {
		return fmt.Sprint(time.Date(at.Year(), at.Month()-s.Fiscal+1, 1, 0, 0, 0, 0, zone).Year())
	}
	return at.Format(map[core.Period]string{"year": "2006", "month": "2006-01", "day": time.DateOnly}[s.Reset])
}

// tenantWorld is the database, and what it should hold.
type tenantWorld struct {
	*testing.T
	r   *rand.Rand
	db  *gorm.DB
	ids *gormplugin.Plugin
	now time.Time
	// tenants have the settings that new drafts get.
	tenants []Statement
	issued  []Statement
	// last has each counter's last number.
	last map[string]int64
}

func TestTenantsChangeTheirSettings(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
				w := &tenantWorld{
					T: t, r: rand.New(rand.NewPCG(seed, 0)), ids: gormplugin.New(gormplugin.Config{}),
					now: time.Date(2030, 12, 29, 0, 0, 0, 0, time.UTC), last: map[string]int64{},
				}
				var err error
				w.db, err = gorm.Open(d.Dialector(d.Open(t)), &gorm.Config{Logger: logger.Discard})
				require.NoError(t, err)
				require.NoError(t, w.db.Use(w.ids))
				t.Cleanup(func() { assert.NoError(t, w.ids.Close()) })
				require.NoError(t, w.db.AutoMigrate(&Statement{}))
				w.run(150)
			})
		})
	}
}

func (w *tenantWorld) run(steps int) {
	for id := range int64(2) {
		w.tenants = append(w.tenants, Statement{TenantID: id, Zone: "UTC", Reset: "year", Pattern: "{yyyyMMdd}-{n}"})
	}
	for step := range steps {
		w.now = w.now.Add(time.Duration(w.r.IntN(120)) * time.Minute)
		if step == steps*2/3 {
			w.now = time.Date(2031, 3, 30, 12, 0, 0, 0, time.UTC) // where fiscal years end
		}
		tenant := &w.tenants[w.r.IntN(len(w.tenants))]
		switch roll := w.r.IntN(10); {
		case roll < 3:
			w.changeSettings(tenant)
		case roll == 3:
			w.rollBack(*tenant)
		default:
			w.issue(*tenant)
		}
		if step%25 == 0 {
			require.True(w, w.audit().OK(), "%v", w.audit())
		}
	}
	require.True(w, w.audit().OK(), "%v", w.audit())
	var stored []Statement
	require.NoError(w, w.db.Order("id").Find(&stored, "seq IS NOT NULL").Error)
	require.Len(w, stored, len(w.issued))
	for i, row := range stored {
		require.Equal(w, []any{*w.issued[i].Seq, *w.issued[i].Number}, []any{*row.Seq, *row.Number})
	}
	// Whatever a counter has passed, the loss of any one row is found.
	for range 10 {
		lost := w.issued[w.r.IntN(len(w.issued))]
		require.NoError(w, w.db.Delete(&lost).Error)
		audit, err := w.ids.Audit(w.db, &Statement{}, "Seq")
		require.NoError(w, err)
		require.False(w, audit.OK(), "the loss of %s", *lost.Number)
		require.NoError(w, w.db.WithContext(core.WithImport(w.Context())).Create(&lost).Error)
	}
}

func (w *tenantWorld) audit() core.Audit {
	db := w.db
	if w.r.IntN(2) == 0 {
		db = db.Where("tenant_id = ?", w.r.IntN(len(w.tenants)))
	}
	audit, err := w.ids.Audit(db, &Statement{}, "Seq")
	require.NoError(w, err)
	return audit
}

func oneOf[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// changeSettings keeps a change that a settings page would accept. Any other must fail a write too.
func (w *tenantWorld) changeSettings(tenant *Statement) {
	changed := *tenant
	changed.Reset, changed.Fiscal = oneOf[core.Period](w.r, "", "year", "year", "month", "day"), 0
	if w.r.IntN(2) == 0 {
		changed.Zone = oneOf(w.r, "UTC", "Pacific/Auckland", "America/Los_Angeles", "Nowhere")
		changed.Pattern = oneOf(w.r, "{yyyyMMdd}-{n}", "{yyyyMMdd}-{n}", "{yyyy}/{n:3}", "{yy}{MM}.{n}", "N{n}")
		changed.Fiscal = oneOf(w.r, 0, 0, time.April)
	}
	if _, err := core.SampleNumber(changed.settings(), w.now); err == nil {
		*tenant = changed
		return
	}
	draft := w.draft(changed)
	require.ErrorIs(w, w.ids.Assign(w.db, &draft, "Seq"), core.ErrInvalidRow)
}

func (w *tenantWorld) draft(settings Statement) Statement {
	draft, at := settings, w.now
	draft.IssuedAt = &at
	require.NoError(w, w.db.Create(&draft).Error)
	return draft
}

func (w *tenantWorld) rollBack(settings Statement) {
	if _, known := w.last[w.counterOf(settings)]; !known {
		return // MySQL keeps a new counter, and the others do not
	}
	draft, tx := w.draft(settings), w.db.Begin()
	if err := w.ids.Assign(tx, &draft, "Seq"); !errors.Is(err, core.ErrIDTaken) {
		require.NoError(w, err)
	}
	require.NoError(w, tx.Rollback().Error)
}

func (w *tenantWorld) counterOf(s Statement) string {
	return fmt.Sprint(s.TenantID, " ", s.period(w.T, w.now))
}

// issue requires the counter's next number. A new counter starts above the rows of its period, and so does one whose
// next text another counter has issued.
func (w *tenantWorld) issue(settings Statement) {
	var highestInPeriod int64
	for _, row := range w.issued {
		inRowsZone := settings // a row keeps the date that its own zone gave it
		inRowsZone.Zone = row.Zone
		if row.TenantID == settings.TenantID && inRowsZone.period(w.T, *row.IssuedAt) == settings.period(w.T, w.now) {
			highestInPeriod = max(highestInPeriod, *row.Seq)
		}
	}
	counter, draft := w.counterOf(settings), w.draft(settings)
	last, known := w.last[counter]
	err := w.ids.Assign(w.db, &draft, "Seq")
	if errors.Is(err, core.ErrIDTaken) {
		err = w.ids.Assign(w.db, &draft, "Seq")
	}
	require.NoError(w, err, "%+v at %v", settings.settings(), w.now)
	if !known || *draft.Seq != last+1 {
		require.Greater(w, *draft.Seq, highestInPeriod, "%+v at %v", settings.settings(), w.now)
		require.True(w, *draft.Seq == 1 || slices.ContainsFunc(w.issued, func(row Statement) bool {
			return row.TenantID == draft.TenantID && *row.Seq == *draft.Seq-1
		}), "%d follows no row", *draft.Seq)
	}
	w.last[counter], w.issued = *draft.Seq, append(w.issued, draft)
}
