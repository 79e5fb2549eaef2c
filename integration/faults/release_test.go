package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/integration/faults/writer"
	"github.com/idgen/idgen/schema"
)

// buildRelease returns the writer program and the command of the released commit.
func buildRelease(t *testing.T) (program, command string) {
	t.Helper()
	const checkout = "../.."
	pinned, err := os.ReadFile(checkout + "/.ci/release")
	require.NoError(t, err)
	commit, dir := strings.TrimSpace(string(pinned)), t.TempDir()
	if exec.Command("git", "cat-file", "-e", commit).Run() != nil {
		dbtest.Missing(t, "this needs git, and a clone whose history has the release "+commit)
	}
	run := func(in, name string, args ...string) {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env = in, append(os.Environ(), "GOWORK="+filepath.Join(dir, "go.work"))
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", cmd, output)
	}
	run(checkout, "git", "archive", "-o", filepath.Join(dir, "release.tar"), commit)
	run(dir, "tar", "-xf", "release.tar")
	// With this test's flags, most of its dependencies are compiled already.
	info, _ := debug.ReadBuildInfo()
	race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	run(dir, "go", "test", "-c", "-race="+strconv.FormatBool(race), "-vet=off", "-o", "writer", "./integration/faults")
	run(dir, "go", "build", "-o", "idgen", "./cmd/idgen")
	return filepath.Join(dir, "writer"), filepath.Join(dir, "idgen")
}

// rollout runs waves of writers on one database, and then audits all their ids.
type rollout struct {
	t   *testing.T
	all []*process
}

// wave runs the programs at the same time, to their end. On a server they insert through GORM and ent too.
func (r *rollout) wave(d dbtest.Database, programs ...string) {
	r.t.Helper()
	before := len(r.all)
	for _, program := range programs {
		r.all = append(r.all, spawnProgram(r.t, program, writer.Spec{
			Database: d, Serial: int64(len(r.all) + 1), ORMs: d.Dialect != schema.SQLite,
			Batch: 700, Rounds: 10, MaxStep: 1000, WaitTimeout: hangLimit,
		}))
	}
	wave := r.all[before:]
	for _, p := range wave {
		p.proceed()
	}
	for _, p := range wave {
		p.await("its work", func(r writer.Report) bool { return r.Finished })
	}
	for _, p := range wave {
		p.shutDown()
	}
}

func (r *rollout) audit(d dbtest.Database) {
	t, entries := r.t, ledgers(r.t, r.all...)
	segments := slices.Concat(entries[ledger.Segments], entries[ledger.Orders])
	snowflakes := slices.Concat(entries[ledger.Snowflakes], entries[ledger.Items], entries[ledger.Events])
	assert.GreaterOrEqual(t, distinct(t, segments), int64(7000*len(r.all)))
	assert.GreaterOrEqual(t, distinct(t, snowflakes), int64(7000*len(r.all)))
	assert.Positive(t, countHandovers(t, snowflakes), "worker ids passed from one process to another")
	if d.Dialect != schema.SQLite {
		_, lost := storedRows(t, d.Open(t), "orders", entries[ledger.Orders])
		assert.Empty(t, lost)
	}
}

// invoiceTogether has the programs race for the same gapless counters, new and old.
func invoiceTogether(t *testing.T, d dbtest.Database, programs ...string) {
	db := d.Open(t)
	// The released writer stops at a deadlock, and those of InnoDB's gap locks are not what is tested here.
	if d.Dialect == schema.MySQL {
		variable := "transaction_isolation"
		if d.Engine == dbtest.MariaDB {
			variable = "tx_isolation"
		}
		d = withSetting(t, d, variable, "'READ-COMMITTED'")
	}
	var writers []*process
	for i, program := range programs {
		writers = append(writers, spawnProgram(t, program, writer.Spec{
			Database: d, Serial: int64(i + 1), ORMs: true, Invoices: true, WaitTimeout: hangLimit,
			Pause: 20 * time.Millisecond,
		}))
		writers[i].proceed()
	}
	for _, p := range writers {
		p.await("200 invoices", func(r writer.Report) bool { return r.IDs >= 200 })
	}
	for _, p := range writers {
		p.shutDown()
	}
	checkNumbers(t, db, "invoice", ledger.Invoices, writers)
}

func TestBesideTheRelease(t *testing.T) {
	t.Parallel()
	released, releasedCommand := buildRelease(t)
	current := thisProgram(t)
	engines := append(dbtest.Servers(), dbtest.SQLite)

	// Whichever version makes the tables, the other joins it, and can go on alone.
	for name, order := range map[string][2]string{"an upgrade": {released, current}, "a downgrade": {current, released}} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) {
				createShop(t, d)
				r := &rollout{t: t}
				r.wave(d, order[0])
				r.wave(d, released, current, released, current)
				r.wave(d, order[1])
				r.audit(d)
			})
		})
	}

	t.Run("gapless numbers, with an account that may create no table", func(t *testing.T) {
		dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
			createTables(t, d, schema.Segment, schema.Worker, schema.Gapless)
			db := d.Open(t)
			dbtest.Exec(t, db, writer.InvoicesTable)
			invoiceTogether(t, restrictedAccount(t, d), released, current, released, current)

			// The release takes neither kind of format 3's records for a counter of the table.
			dbtest.Exec(t, db, "INSERT INTO id_gapless VALUES ('#first,invoice,,1', 1)")
			require.Equal(t, 2, dbtest.Value[int](t, db, "SELECT COUNT(*) FROM id_gapless WHERE counter LIKE '#%'"))
			for _, line := range []string{"audit invoices number --tag gapless,biz=invoice,per=tenant", "status"} {
				output, err := exec.Command(releasedCommand, append(strings.Fields(line), "--dsn", d.DSN)...).CombinedOutput()
				require.NoError(t, err, "%s", output)
			}
		})
	})

	t.Run("an account that may create no table", func(t *testing.T) {
		dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
			createShop(t, d)
			r := &rollout{t: t}
			r.wave(d, released)
			restricted := restrictedAccount(t, d)
			_, err := restricted.Open(t).Exec("CREATE TABLE forbidden (n INT)")
			require.ErrorContains(t, err, "denied")
			r.wave(restricted, current, released, current)
			r.wave(restricted, current)
			r.audit(d)
		})
	})
}
