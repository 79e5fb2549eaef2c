package zonetests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

var seed = flag.Uint64("zones.seed", 1, "the seed of the random cases")

// inChild is set in a process that a test has started in another zone.
const inChild = "IDGEN_ZONETESTS_CHILD"

func TestInOtherProcessZones(t *testing.T) {
	if os.Getenv(inChild) != "" {
		return
	}
	for i, zone := range []string{"America/Los_Angeles", "Pacific/Auckland"} {
		t.Run(zone, func(t *testing.T) {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=TestTheStoredTimeDecides",
				fmt.Sprint("-zones.seed=", *seed+uint64(i)+1))
			child.Env = append(os.Environ(), "TZ="+zone, inChild+"=1")
			output, err := child.CombinedOutput()
			assert.NoError(t, err, "%s", output)
		})
	}
}

// Entry has a number that is drawn on create, and one that is assigned later. Only the first shows its date.
type Entry struct {
	ID     int64
	At     time.Time
	Shown  string
	Hidden *int64
}

// setting is one column type, behind one driver.
type setting struct {
	column string
	// option is added to the DSN.
	option string
	// zone is the tag's, or "".
	zone string
}

func (s setting) isDate() bool { return s.column == "date" }

func (s setting) isWallClock(d dbtest.Database) bool {
	return d.Dialect == schema.Postgres && strings.HasPrefix(s.column, "timestamp") && !strings.Contains(s.column, "tz")
}

var zones = []string{"UTC", "Europe/Berlin", "America/New_York", "Asia/Tokyo", "Pacific/Kiritimati"}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// settingsOf returns each column type with each driver option, and a random zone.
func settingsOf(r *rand.Rand, d dbtest.Database) (settings []setting) {
	columns, options := []string{"date", "datetime"}, []string{""}
	switch {
	case d.Dialect == schema.MySQL:
		columns = []string{"date", "datetime", "datetime(3)", "datetime(6)", "timestamp NULL"}
		options = []string{"", "loc=Local", "loc=" + url.QueryEscape(pick(r, zones[1:]...)) + "&interpolateParams=true"}
	case d.Dialect == schema.Postgres:
		columns = []string{"date", "timestamp", "timestamp(0)", "timestamptz", "timestamptz(0)"}
		if d.Driver == "pgx" {
			options = append(options, "default_query_exec_mode=simple_protocol&TimeZone="+pick(r, zones...))
		}
	case d.Driver == "sqlite3":
		options = append(options, "_loc=auto")
	}
	for _, column := range columns {
		for _, option := range options {
			s := setting{column, option, pick(r, zones...)}
			if (s.isDate() || s.isWallClock(d)) && r.IntN(2) == 0 {
				s.zone = ""
			}
			settings = append(settings, s)
		}
	}
	return settings
}

// edgeTime returns a time within a second of a midnight on which a year or a month ends, somewhere.
func edgeTime(t *testing.T, r *rand.Rand, likely string) time.Time {
	zone := func(name string) *time.Location {
		loaded, err := time.LoadLocation(name)
		require.NoError(t, err)
		return loaded
	}
	there := zone(pick(r, likely, likely, "Local", pick(r, zones...)))
	midnight := time.Date(2027, pick(r, time.January, time.January, time.April), 1, 0, 0, 0, 0, there)
	before := pick(r, 0, 0, time.Nanosecond, 400*time.Microsecond, 300*time.Millisecond, 700*time.Millisecond, time.Second)
	return midnight.Add(-before).In(pick(r, there, there, time.UTC, time.Local, zone(pick(r, zones...))))
}

func TestTheStoredTimeDecides(t *testing.T) {
	dbtest.Each(t, append(dbtest.Shared(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		r := rand.New(rand.NewPCG(*seed, 0))
		for i, s := range settingsOf(r, d) {
			t.Run(fmt.Sprintf("seed %d: %+v", *seed, s), func(t *testing.T) { try(t, r, d, s, fmt.Sprint("entries_", i)) })
		}
	})
}

func try(t *testing.T, r *rand.Rand, d dbtest.Database, s setting, table string) {
	if s.option != "" {
		d.DSN += map[bool]string{true: "&", false: "?"}[strings.Contains(d.DSN, "?")] + s.option
	}
	pool, ids := d.Open(t), gormplugin.New(gormplugin.Config{})
	db, err := gorm.Open(d.Dialector(pool), &gorm.Config{Logger: logger.Discard})
	require.NoError(t, err)
	require.NoError(t, db.Use(ids))
	t.Cleanup(func() { assert.NoError(t, ids.Close()) })
	dbtest.Exec(t, pool, "CREATE TABLE "+table+" (id BIGINT PRIMARY KEY, at "+s.column+
		", shown VARCHAR(20) UNIQUE, hidden BIGINT)")
	db = db.Table(table).Session(&gorm.Session{})
	daily := ",reset=day,at=At"
	if s.zone != "" {
		daily += ",zone=" + s.zone
	}
	require.NoError(t, ids.Register(&Entry{}, "Shown", "gapless,biz=shown_"+table+daily+",format={yyyyMMdd}-{n}"))
	require.NoError(t, ids.Register(&Entry{}, "Hidden", "gapless,deferred,biz=hidden_"+table+daily))

	counts := map[string]int64{}
	for id := int64(1); id <= 9; id++ {
		row := Entry{ID: id}
		if id > 1 { // the first gets the present
			row.At = edgeTime(t, r, s.zone)
		}
		if s.isWallClock(d) && s.zone != "" {
			row.At = row.At.UTC()
		}
		given := row.At
		peeked, err := ids.Peek(db, &row, "Shown")
		require.NoError(t, err, given)
		require.NoError(t, db.Create(&row).Error, given)

		var loaded Entry
		require.NoError(t, db.Take(&loaded, id).Error)
		day := dayOf(t, loaded.At, s)
		counts[day]++
		require.Equal(t, fmt.Sprint(day, "-", counts[day]), loaded.Shown, "%v is stored as %v", given, loaded.At)
		assert.True(t, given.IsZero() || peeked == loaded.Shown, "Peek gave %s for %v", peeked, given)

		forms := []*Entry{&row, &loaded, {ID: id}}
		first := int(id) % len(forms)
		for _, form := range slices.Concat(forms[first:], forms[:first]) {
			require.NoError(t, ids.Assign(db, form, "Hidden"), given)
			assert.Equal(t, counts[day], *form.Hidden, "%v is stored as %v", given, loaded.At)
		}
		require.NoError(t, db.Save(&row).Error, given)
		require.NoError(t, db.Save(&loaded).Error, given)
	}
	for _, field := range []string{"Shown", "Hidden"} {
		audit, err := ids.Audit(db, &Entry{}, field)
		require.NoError(t, err)
		assert.True(t, audit.OK(), "%s: %v", field, audit)
		assert.Len(t, audit.Counters, len(counts), field)
	}
}

// dayOf says independently of idgen what the date of a loaded time is.
func dayOf(t *testing.T, loaded time.Time, s setting) string {
	if s.zone != "" && !s.isDate() {
		zone, err := time.LoadLocation(s.zone)
		require.NoError(t, err)
		loaded = loaded.In(zone)
	}
	return loaded.Format("20060102")
}
