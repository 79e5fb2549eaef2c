package datatests

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

type Post struct {
	ID   int64 `idgen:"snowflake" gorm:"autoIncrement:false"`
	Note string
}

// Comment has no rows, so nothing is wrong with it.
type Comment struct {
	ID int64 `idgen:"snowflake" gorm:"autoIncrement:false"`
}

type Event struct {
	ID   string `idgen:"snowflake" gorm:"size:40"`
	Kind string `gorm:"size:8"`
}

// Visit has a snowflake beside its key, with no index.
type Visit struct {
	ID    int64
	Token string `idgen:"snowflake" gorm:"size:40"`
}

var skipAdoption = gormplugin.Config{SkipAdoption: true}

// today is the clock of the tests that need default snowflakes to have 18 digits, as they do until 22 July 2027.
var today = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

func onDay(day time.Time, cfg gormplugin.Config) gormplugin.Config {
	shift := time.Until(day)
	cfg.Core.Now = func() time.Time { return time.Now().Add(shift) }
	return cfg
}

func snowflakeAt(t require.TestingT, layout core.Layout, at time.Time) int64 {
	id, err := layout.Compose(at, 7, 1234)
	require.NoError(t, err)
	return id
}

func withLayout(layout core.Layout) gormplugin.Config {
	return gormplugin.Config{Core: core.Config{Layout: layout}}
}

func TestSnowflakesOfAnEarlierEpochAreRefusedBeforeALayoutIsRecorded(t *testing.T) {
	old := snowflakeAt(t, core.TwitterLayout(), time.Now().Add(-time.Hour))
	for name, begin := range map[string]func(site, process) error{
		"Prepare": func(s site, p process) error { return p.ids.Prepare(s.Context(), &Comment{}, &Post{}) },
		"Create":  func(_ site, p process) error { return p.Create(&Post{}).Error },
		"Fill":    func(_ site, p process) error { return p.ids.Fill(p.DB, &Post{}) },
		"in a transaction": func(_ site, p process) error {
			tx := p.Begin()
			defer tx.Rollback()
			return tx.Create(&Post{}).Error
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(s site) {
				holds[Comment](s)
				holds(s, Post{ID: 1}, Post{ID: old}, Post{ID: math.MaxInt64})
				p := s.start()
				for range 2 {
					s.requireRefusal(begin(s, p), core.ErrRefused, "Post.ID", "core.TwitterLayout()", "SkipAdoption")
				}
				require.Greater(s, create(s, s.startWith(withLayout(core.TwitterLayout())), Post{}).ID, old)
			})
		})
	}
}

func TestWhichIntegersAreInTheWayOfSnowflakes(t *testing.T) {
	now, layout, early := time.Now(), core.DefaultLayout(), core.DefaultLayout()
	early.Epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	in := func(d time.Duration) int64 { return snowflakeAt(t, layout, now.Add(d)) }
	from := func(first int64, count int) (ids []int64) {
		for i := range int64(count) {
			ids = append(ids, first+i)
		}
		return ids
	}
	for name, c := range map[string]struct {
		options string
		cfg     gormplugin.Config
		ids     []int64
		cure    string
	}{
		"auto-increment":          {ids: from(1, 40)},
		"its own, and backfills":  {ids: []int64{in(0), in(-5 * 365 * 24 * time.Hour)}},
		"a peer's fast clock":     {ids: from(in(9*time.Minute), 40)},
		"sentinels":               {ids: []int64{-1, math.MaxInt64, math.MaxInt64 - 1, 9e18 - 1, 5e18}},
		"skipped":                 {ids: []int64{in(time.Hour)}, cfg: skipAdoption},
		"an hour ahead":           {ids: []int64{in(time.Hour)}, cure: "clock"},
		"no preset fits":          {ids: []int64{snowflakeAt(t, early, now)}, cure: "the layout of the generator"},
		"too many for sentinels":  {ids: from(math.MaxInt64-40, 40), cure: "SkipAdoption"},
		"a narrower layout":       {ids: []int64{in(0)}, cfg: withLayout(core.JavaScriptLayout()), cure: "DefaultLayout"},
		"reversed ones":           {ids: []int64{layout.Reverse(in(0))}, cure: "reverse"},
		"reverse, and its own":    {options: ",reverse", ids: []int64{1, 2, layout.Reverse(in(9 * time.Minute))}},
		"reverse, and forward":    {options: ",reverse", ids: []int64{in(0)}, cure: "reverse"},
		"reverse, auto-increment": {options: ",reverse", ids: from(1, 40), cure: "reverse"},
		"reverse, and Twitter's": {
			options: ",reverse", ids: []int64{layout.Reverse(snowflakeAt(t, core.TwitterLayout(), now))}, cure: "TwitterLayout",
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(s site) {
				var rows []Post
				for _, id := range c.ids {
					rows = append(rows, Post{ID: id})
				}
				holds(s, rows...)
				err := s.startTagged(c.cfg, &Post{}, "ID", "snowflake"+c.options).Create(&Post{}).Error
				if c.cure == "" {
					require.NoError(s, err)
				} else {
					s.requireRefusal(err, core.ErrRefused, "Post.ID", c.cure)
				}
			})
		})
	}
}

func TestStringSnowflakesSortAcrossTheDayTheyGainADigit(t *testing.T) {
	layout := core.DefaultLayout()
	layout.Epoch = layout.Epoch.AddDate(-10, 0, 0) // so that the day is in the past
	day := time.Date(2017, time.July, 22, 0, 0, 0, 0, time.UTC)
	each(t, func(s site) {
		holds[Event](s)
		before := create(s, s.startWith(onDay(day.AddDate(0, 0, -2), withLayout(layout))), Event{}).ID
		after := create(s, s.startWith(onDay(day.AddDate(0, 0, 2), withLayout(layout))), Event{}).ID
		require.Regexp(s, `^09\d{17} 10\d{17}$`, before+" "+after)
		require.Equal(s, []string{before, after}, dbtest.Column[string](s, s.pool, "SELECT id FROM events ORDER BY id"))
	})
}

func TestTheFullWidthIsThatOfTheLayoutAndTheBase(t *testing.T) {
	for _, c := range []struct {
		options, want string
		cfg           gormplugin.Config
	}{
		{options: "", want: `^0\d{15}$`, cfg: withLayout(core.JavaScriptLayout())},
		{options: ",prefix=evt_,base=32", want: `^evt_0\w{12}$`},
		{options: ",format={Kind}-{n}", want: `^a-0\d{18}$`},
		{options: ",format=e{n:21}", want: `^e000\d{18}$`},
		{options: ",width=1", want: `^[1-9]\d{17}$`},
	} {
		t.Run(c.options, func(t *testing.T) {
			each(t, func(s site) {
				holds[Event](s)
				for range 2 { // the second start reads the row of the first
					p := s.startTagged(onDay(today, c.cfg), &Event{}, "ID", "snowflake"+c.options)
					require.Regexp(s, c.want, create(s, p, Event{Kind: "a"}).ID)
				}
			})
		})
	}
}

func TestATableOfShorterKeysIsRefusedAndNotPaddedInSilence(t *testing.T) {
	old := snowflakeAt(t, core.DefaultLayout(), today.Add(-time.Hour))
	for _, options := range []string{"", ",prefix=evt_", ",base=32", ",format={Kind}/{n}", ",format=e{n}x"} {
		for name, cfg := range map[string]gormplugin.Config{"default": {}, "SkipAdoption": skipAdoption} {
			t.Run(name+options, func(t *testing.T) {
				each(t, func(s site) {
					tag, err := core.ParseTag("snowflake" + options)
					require.NoError(s, err)
					key := tag.Format(old)
					holds(s, Event{ID: key})
					p := s.startTagged(onDay(today, cfg), &Event{}, "ID", tag.String())
					s.requireRefusal(p.ids.Prepare(s.Context(), &Event{}), core.ErrRefused, "Event.ID", "width=1", key)
					s.requireRefusal(p.Create(&Event{}).Error, core.ErrRefused, "Event.ID", "width=1")

					p = s.startTagged(onDay(today, cfg), &Event{}, "ID", tag.String()+",width=1")
					require.Len(s, create(s, p, Event{}).ID, len(key))
				})
			})
		}
	}
}

func TestWhichTextsAreInTheWayOfSnowflakes(t *testing.T) {
	many := func(format string) (ids []string) {
		for i := range 40 {
			ids = append(ids, fmt.Sprintf(format, i))
		}
		return ids
	}
	twitter := strconv.FormatInt(snowflakeAt(t, core.TwitterLayout(), today), 10)
	for name, c := range map[string]struct {
		options string
		ids     []string
		cure    string
	}{
		"sentinels":      {ids: []string{"system", "9223372036854775807"}},
		"another prefix": {options: ",prefix=evt_", ids: many("usr_9%017d")},
		"UUIDs":          {ids: many("f47ac10b-58cc-4372-a567-%012d"), cure: "width=1"},
		"small numbers":  {ids: []string{"1", "2"}, cure: "width=1"},
		"after a date":   {options: ",format={yyMM}{n}", ids: []string{"2501" + twitter[1:]}, cure: "width=1"},
		"Twitter's":      {ids: []string{twitter}, cure: "TwitterLayout"},
		"unchecked":      {options: ",width=1", ids: []string{twitter}},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(s site) {
				for _, id := range c.ids {
					holds(s, Event{ID: id})
				}
				p := s.startTagged(onDay(today, gormplugin.Config{}), &Event{}, "ID", "snowflake"+c.options)
				if err := p.Create(&Event{}).Error; c.cure == "" {
					require.NoError(s, err)
				} else {
					s.requireRefusal(err, core.ErrRefused, "Event.ID", c.cure)
				}
			})
		})
	}
}

func TestShorterSnowflakesBesideTheKeyAreRefusedToo(t *testing.T) {
	each(t, func(s site) {
		holds(s, Visit{Token: strconv.FormatInt(snowflakeAt(s, core.DefaultLayout(), today), 10)})
		err := s.startWith(onDay(today, gormplugin.Config{})).Create(&Visit{}).Error
		s.requireRefusal(err, core.ErrRefused, "Visit.Token", "width=1")
	})
}

func TestAStringSnowflakeInAnIntegerColumnIsNotPadded(t *testing.T) {
	each(t, func(s site) {
		s.exec("CREATE TABLE events (id BIGINT PRIMARY KEY, kind VARCHAR(8))", "INSERT INTO events VALUES (7, '')")
		event := create(s, s.startWith(onDay(today, gormplugin.Config{})), Event{})
		require.Equal(s, dbtest.Value[string](s, s.pool, "SELECT MAX(id) FROM events"), event.ID)
	})
}

func TestPrepareComesBeforeTheMigrationThatAddsASnowflake(t *testing.T) {
	each(t, func(s site) {
		s.exec("CREATE TABLE visits (id BIGINT PRIMARY KEY)")
		p := s.start()
		require.NoError(s, p.ids.Prepare(s.Context(), &Visit{}))
		s.exec("ALTER TABLE visits ADD token VARCHAR(40)")
		require.Len(s, create(s, p, Visit{ID: 1}).Token, 19)
	})
}
