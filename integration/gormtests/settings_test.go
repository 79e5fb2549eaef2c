package gormtests

// Each tenant chooses the zone, the period and the pattern of its own series.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// Tab is issued by Assign. Its text comes before its number, which must make no difference.
type Tab struct {
	ID       core.ID `idgen:"snowflake"`
	TenantID int64   `gorm:"uniqueIndex:tab_number"`
	Number   *string `idgen:"text,of=Seq,format=@Pattern" gorm:"size:24;uniqueIndex:tab_number"`
	Zone     string
	Reset    string
	Fiscal   int
	Pattern  string
	IssuedAt *time.Time
	Seq      *int64 `idgen:"gapless,deferred,per=TenantID,at=IssuedAt,zone=@Zone,reset=@Reset,fiscal=@Fiscal"`
	Note     string
}

// aucklandsNewYear is still in 2030 everywhere west of there.
var aucklandsNewYear = time.Date(2030, 12, 31, 11, 0, 0, 0, time.UTC)

func aucklandTab() Tab {
	return Tab{TenantID: 1, Zone: "Pacific/Auckland", Reset: "year", Pattern: "NZ-{yyyy}-{n:4}"}
}

func withTabs(t *testing.T, test func(t *testing.T, a *app)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{prepare: true}, &Tab{})
		test(t, a)
	})
}

// issue creates tab as a draft, and assigns its number. With no time it is dated at aucklandsNewYear.
func (a *app) issue(t *testing.T, tab Tab) Tab {
	t.Helper()
	if at := aucklandsNewYear; tab.IssuedAt == nil {
		tab.IssuedAt = &at
	}
	ok(t, a.Create(&tab))
	require.Nil(t, tab.Number)
	require.NoError(t, a.ids.Assign(a.DB, &tab, "Seq"))
	var stored Tab
	ok(t, a.Take(&stored, tab.ID))
	require.Equal(t, []any{*tab.Seq, *tab.Number}, []any{*stored.Seq, *stored.Number})
	return tab
}

func (a *app) auditTabs(t *testing.T) {
	t.Helper()
	audit, err := a.ids.Audit(a.DB, &Tab{}, "Seq")
	require.NoError(t, err)
	assert.True(t, audit.OK(), "%v", audit)
}

func TestEachTenantHasItsOwnSeries(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		newYork := Tab{TenantID: 2, Zone: " America/New_York ", Reset: "Month", Pattern: " {yy}{MM}/{n}{luhn}"}
		india := Tab{TenantID: 3, Zone: "Asia/Kolkata", Reset: "year", Fiscal: 4, Pattern: "{yy}-{yy+1}/{n}"}
		never := Tab{TenantID: 4, Zone: "UTC", Fiscal: 1, Pattern: "a,b;zone=X'{n}"}
		like := aucklandTab()
		like.IssuedAt = &aucklandsNewYear
		next, err := a.ids.Peek(a.DB, &like, "Seq")
		require.NoError(t, err)
		assert.Equal(t, "NZ-2031-0001", next)

		var texts []string
		for _, tab := range []Tab{aucklandTab(), newYork, india, never, aucklandTab()} {
			texts = append(texts, *a.issue(t, tab).Number)
		}
		assert.Equal(t, []string{"NZ-2031-0001", "3012/18", "30-31/1", "a,b;zone=X'1", "NZ-2031-0002"}, texts)
		a.auditTabs(t)
	})
}

func TestABadSettingIsNamedAndUsesNoNumber(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		for want, spoil := range map[string]func(*Tab){
			`Tab.Zone is "": a zone such as`:                        func(b *Tab) { b.Zone = "" },
			`Tab.Zone is "Mars/Olympus": zone must be an IANA name`: func(b *Tab) { b.Zone = "Mars/Olympus" },
			`Tab.Zone is "Local": zone Local is the machine's own`:  func(b *Tab) { b.Zone = "Local" },
			`Tab.Reset is "weekly": reset must be`:                  func(b *Tab) { b.Reset = "weekly" },
			`Tab.Fiscal is "13": a fiscal year starts`:              func(b *Tab) { b.Fiscal = 13 },
			`Tab.Fiscal is "4": a fiscal year needs a yearly reset`: func(b *Tab) { b.Fiscal, b.Reset = 4, "" },
			`Tab.Pattern is "": a pattern such as`:                  func(b *Tab) { b.Pattern = "" },
			`Tab.Pattern is "NZ-{n}": the texts would repeat`:       func(b *Tab) { b.Pattern = "NZ-{n}" },
			`"{yyyy}-{Note}-{n}": a pattern takes only`:             func(b *Tab) { b.Pattern = "{yyyy}-{Note}-{n}" },
			`"{yyyy}-{TenantID}-{n}": a pattern takes only`:         func(b *Tab) { b.Pattern = "{yyyy}-{TenantID}-{n}" },
			`Tab.Pattern is "{yyyy}": format must have {n}`:         func(b *Tab) { b.Pattern = "{yyyy}" },
		} {
			tab := aucklandTab()
			spoil(&tab)
			ok(t, a.Create(&tab))
			require.NoError(t, a.Transaction(func(tx *gorm.DB) error {
				err := a.ids.Assign(tx, &tab, "Seq")
				assert.ErrorIs(t, err, core.ErrInvalidRow, want)
				assert.ErrorContains(t, err, want)
				return nil
			}))
			assert.True(t, tab.Seq == nil && tab.Number == nil, want)
		}
		assert.Equal(t, "NZ-2031-0001", *a.issue(t, aucklandTab()).Number)
	})
}

func TestATextThatIsTooLongUsesNoNumber(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Tab{}}, func(t *testing.T, a *app) {
		long := aucklandTab()
		long.Pattern, long.IssuedAt = "{yyyy}-{n:40}", &aucklandsNewYear
		ok(t, a.Create(&long))
		require.NoError(t, a.Transaction(func(tx *gorm.DB) error {
			assert.ErrorContains(t, a.ids.Assign(tx, &long, "Seq"), "does not fit column number")
			return nil
		}))
		assert.Equal(t, "NZ-2031-0001", *a.issue(t, aucklandTab()).Number)
	})
}

func TestATenantChangesItsSettings(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		tab := aucklandTab()
		a.issue(t, tab)
		tab.Pattern = "{yyyy}{MM}-{n}"
		assert.Equal(t, "203101-2", *a.issue(t, tab).Number, "a new pattern keeps the counter")
		tab.Reset = "month"
		assert.Equal(t, "203101-3", *a.issue(t, tab).Number, "a new counter starts above the rows of its period")
		february := aucklandsNewYear.AddDate(0, 1, 1)
		later := tab
		later.IssuedAt = &february
		assert.Equal(t, "203102-1", *a.issue(t, later).Number)
		a.auditTabs(t)

		tab.Reset = "year"
		tab.IssuedAt = &aucklandsNewYear
		ok(t, a.Create(&tab))
		require.ErrorIs(t, a.ids.Assign(a.DB, &tab, "Seq"), core.ErrIDTaken)
		require.NoError(t, a.ids.Assign(a.DB, &tab, "Seq"))
		assert.Equal(t, "203101-4", *tab.Number, "the yearly counter passes what the monthly one has issued")
		a.auditTabs(t)
	})
}

func TestANumberedRowKeepsItsTextAndItsCounter(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		tab := a.issue(t, aucklandTab())
		row := func() *gorm.DB { return a.Model(&Tab{ID: tab.ID}) }
		moved := tab
		moved.Zone = "UTC"
		for name, write := range map[string]*gorm.DB{
			"the text":          row().Update("number", "NZ-2031-0009"),
			"no text":           row().Update("number", nil),
			"the number":        row().Update("seq", 9),
			"the zone":          row().Update("zone", "UTC"),
			"the zone, by Save": a.Save(&moved),
			"the zone, upsert":  a.Save([]Tab{moved}),
			"the reset":         row().Update("reset", "month"),
			"the fiscal year":   row().Update("fiscal", 4),
			"the time":          row().Update("issued_at", aucklandsNewYear.Add(-time.Second)),
			"an expression":     row().Update("zone", gorm.Expr("'UTC'")),
		} {
			assert.ErrorIs(t, write.Error, core.ErrNumberChange, name)
		}

		ok(t, a.Save(&tab))
		ok(t, a.Save([]Tab{tab}))
		ok(t, row().Update("zone", "Pacific/Kiritimati"))
		ok(t, row().Update("pattern", "{yyyy}/{n}"))
		ok(t, row().Updates(map[string]any{"zone": "UTC", "issued_at": aucklandsNewYear.AddDate(0, 1, 0)}))
		key := Tab{ID: tab.ID}
		require.NoError(t, a.ids.Assign(a.DB, &key, "Number"))
		assert.Equal(t, []any{int64(1), "NZ-2031-0001"}, []any{*key.Seq, *key.Number})
		a.auditTabs(t)
	})
}

func TestTheVerbsGoByTheInteger(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		importing := a.WithContext(core.WithImport(t.Context()))
		seq, text := int64(317), "any old text 9999"
		old := aucklandTab()
		old.IssuedAt, old.Number, old.Pattern = &aucklandsNewYear, &text, ""
		assert.ErrorContains(t, importing.Create(&old).Error, "set Tab.Seq to the number")
		old.Seq, old.Number = &seq, &text
		ok(t, importing.Create(&old))
		tab := a.issue(t, aucklandTab())
		assert.Equal(t, "NZ-2031-0318", *tab.Number)
		a.auditTabs(t)

		assert.ErrorIs(t, a.ids.SetNext(a.DB, &tab, "Seq", 318), core.ErrNumberChange)
		other := Tab{TenantID: 2, Zone: "UTC", Reset: "year", IssuedAt: &aucklandsNewYear}
		require.NoError(t, a.ids.SetNext(a.DB, &other, "Seq", 50), "it needs no pattern")
		tab.TenantID, tab.Zone, tab.Pattern = 2, "UTC", "UK-{yy}-{n}"
		require.NoError(t, a.ids.Reassign(a.DB, &tab, "Seq"))
		assert.Equal(t, "UK-30-50", *tab.Number)
		assert.Equal(t, []string{"UTC"}, a.texts(t, "SELECT zone FROM tabs WHERE number = 'UK-30-50' AND seq = 50"))
	})
}

func TestARolledBackAssignOfATextRunsAgain(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		tab := aucklandTab()
		ok(t, a.Create(&tab))
		for _, outcome := range []error{errRejected, nil} {
			require.Equal(t, outcome, a.Transaction(func(tx *gorm.DB) error {
				ok(t, tx.Save(&tab))
				require.NoError(t, a.ids.Assign(tx, &tab, "Seq"))
				return outcome
			}))
		}
		assert.Equal(t, []string{*tab.Number}, a.texts(t, "SELECT number FROM tabs WHERE seq = 1"))
	})
}

func TestATextIsWrittenOnCreate(t *testing.T) {
	type Coupon struct {
		ID   int64  `idgen:"segment"`
		Ref  string `gorm:"size:16;uniqueIndex"`
		Text string `gorm:"size:32;uniqueIndex" idgen:"text,of=Seq,format={Ref}/{yyyy}/{n},width=3"`
		Seq  int64
		Zone string
		On   time.Time `gorm:"type:date;column:dated_on"`
	}
	t.Parallel()
	for _, strategy := range []string{"segment", "gapless"} {
		t.Run(strategy, func(t *testing.T) {
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				clock := core.Config{Now: func() time.Time { return aucklandsNewYear }}
				a := newApp(t, d, &options{plugin: gormplugin.Config{Core: clock}})
				require.NoError(t, a.ids.Register(&Coupon{}, "Seq", strategy+",biz=seq,reset=year,at=On,zone=@Zone"))
				require.NoError(t, a.AutoMigrate(&Coupon{}))
				const east, west = "Pacific/Auckland", "America/Lima"
				rows := []Coupon{{Ref: "a", Zone: east}, {Ref: "b", Zone: west}, {Ref: "c", Zone: east}}
				ok(t, a.Create(rows))
				assert.ErrorIs(t, a.Create(&Coupon{Ref: "x"}).Error, core.ErrInvalidRow)
				assert.Error(t, a.Create(&Coupon{Ref: "y", Zone: east, Text: "y/2031/900"}).Error, "a text with no number")
				ok(t, a.Model(&Coupon{}).Create(map[string]any{"ref": "d", "zone": east}))

				again := Coupon{Ref: "a", Zone: east}
				ok(t, a.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "ref"}}, UpdateAll: true}).Create(&again))
				assert.Equal(t, []any{rows[0].Seq, rows[0].Text}, []any{again.Seq, again.Text})
				rows[1].Text = ""
				ok(t, a.Save(rows))
				assert.ErrorIs(t, a.Model(&rows[2]).Update("seq", 77).Error, core.ErrNumberChange)
				assert.Equal(t, []string{"a/2031/001", "b/2030/001", "c/2031/002", "d/2031/003"},
					a.texts(t, "SELECT text FROM coupons ORDER BY ref"))
			})
		})
	}
}

func TestAStringNumberWithTheRowsZone(t *testing.T) {
	type Bill struct {
		ID     int64
		Zone   string
		At     time.Time
		Number string `idgen:"gapless,reset=year,at=At,zone=@Zone,format={yyyy}-{n}" gorm:"size:16;uniqueIndex"`
	}
	once(t, []any{&Bill{}}, func(t *testing.T, a *app) {
		ok(t, a.Exec("INSERT INTO bills (zone, at, number) VALUES ('', ?, '2030-7')", aucklandsNewYear))
		bills := []Bill{{Zone: "Pacific/Auckland", At: aucklandsNewYear}, {Zone: "UTC", At: aucklandsNewYear}}
		ok(t, a.Create(bills))
		assert.Equal(t, []string{"2031-1", "2030-8"}, []string{bills[0].Number, bills[1].Number})
	})
}

func TestBadTagsForTextsAndSettings(t *testing.T) {
	type Loose struct {
		ID   int64 `idgen:"segment"`
		Seq  int64 `gorm:"uniqueIndex"`
		Text string
		Zone string
		At   time.Time
	}
	t.Parallel()
	for want, tags := range map[string][2]string{
		"of names Nothing":                   {"gapless", "text,of=Nothing"},
		"of needs an integer segment":        {"snowflake", "text,of=Seq"},
		"can be in the primary key":          {"-", "text,of=ID"},
		"has no unique index on (text)":      {"gapless", "text,of=Seq"},
		"the texts would repeat":             {"gapless,reset=day,at=At,zone=UTC", "text,of=Seq,prefix=A"},
		"format needs a string, but At":      {"gapless", "text,of=Seq,format=@At"},
		"zone names Nothing":                 {"gapless,reset=day,at=At,zone=@Nothing", "-"},
		"at and zone have no effect":         {"gapless,at=At,zone=@Zone", "-"},
		"would not tell which period":        {"gapless,reset=@Zone", "-"},
		"only a text can take its format":    {"-", "gapless,format=@Zone"},
		"a deferred field is NULL until":     {"gapless,deferred", "text,of=Seq"},
		"text needs of=FIELD":                {"-", "text,prefix=A"},
		`unknown option "per"; text takes`:   {"gapless", "text,of=Seq,per=Zone"},
		"format and prefix cannot be combin": {"gapless", "text,of=Seq,prefix=A,format=@Zone"},
	} {
		a := newApp(t, dbtest.SQLiteMemory.Create(t), &options{})
		err := a.ids.Register(&Loose{}, "Seq", tags[0])
		if err == nil {
			err = a.ids.Register(&Loose{}, "Text", tags[1])
		}
		if err == nil {
			err = a.ids.Prepare(t.Context(), &Loose{})
		}
		assert.ErrorIs(t, err, core.ErrInvalidTag, want)
		assert.ErrorContains(t, err, want)
	}
}
