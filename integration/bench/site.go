package main

// The sections that use a site measure across a network, against SQL written by hand on the same DSN and tables.

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

const (
	// networkDelay is added to each round trip.
	networkDelay = time.Millisecond
	// maxWriters is the most goroutines that share a pool.
	maxWriters = 32
)

// site is a database behind a relay.
type site struct {
	*bench
	name string
	// Database is reached through wire. nearby is the same with no relay, for what is not measured.
	dbtest.Database
	wire   *relay.Relay
	nearby dbtest.Database
	direct *sql.DB
	// last is the latest key or tenant that was made up.
	last atomic.Int64
}

// eachSite measures on each server, or writes a row that says which variable is missing. With interpolateParams the
// MySQL driver sends a statement in one round trip, and without it in two.
func (b *bench) eachSite(measure func(*site)) {
	for _, e := range dbtest.Servers() {
		switch {
		case os.Getenv(e.Variable) == "":
			b.row(e.Name, "skipped: set "+e.Variable)
		case e.Dialect != schema.MySQL:
			b.onSite(e, "", measure)
		case b.quick && e == dbtest.MariaDB:
		default:
			if !b.quick {
				b.onSite(e, "", measure)
			}
			b.onSite(e, "interpolateParams", measure)
		}
	}
}

// onSite cleans up at once, since the pools of all sites together would pass a server's limit on connections.
func (b *bench) onSite(e dbtest.Engine, option string, measure func(*site)) {
	check((&bench{out: b.out, quick: b.quick}).attempt(section{measure: func(b *bench) {
		s := &site{bench: b, name: e.Name, nearby: b.database(e)}
		if option != "" {
			s.name, s.nearby.DSN = s.name+", "+option, s.nearby.DSN+"&"+option+"=true"
		}
		var err error
		s.wire, s.Database, err = relay.Start(s.nearby, networkDelay)
		check(err)
		b.atEnd(func() error { s.wire.Close(); return nil })
		s.direct = b.pool(s.nearby)
		s.exec(s.direct, "CREATE TABLE counters (tenant BIGINT PRIMARY KEY, n BIGINT NOT NULL)")
		measure(s)
	}}))
}

// farPool returns a new pool through the relay, which keeps a connection for each writer.
func (s *site) farPool() *sql.DB {
	pool := s.pool(s.Database)
	pool.SetMaxIdleConns(maxWriters)
	return pool
}

// fresh returns count numbers that were not used before.
func (s *site) fresh(count int) []int64 {
	first, numbers := s.last.Add(int64(count))-int64(count)+1, make([]int64, count)
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	return numbers
}

// newTenant returns one that has a counter for SQL written by hand.
func (s *site) newTenant() int64 {
	tenant := s.fresh(1)[0]
	s.exec(s.direct, "INSERT INTO counters VALUES (?, 0)", tenant)
	return tenant
}

// store inserts count rows, and returns their keys. values is the SQL for the other columns, in which # is the key.
func (s *site) store(table, columns, values string, count int) []int64 {
	keys := s.fresh(count)
	for chunk := range slices.Chunk(keys, 5000) {
		rows := make([]string, len(chunk))
		for i, key := range chunk {
			rows[i] = strings.ReplaceAll("(#, "+values+")", "#", fmt.Sprint(key))
		}
		s.exec(s.direct, "INSERT INTO "+table+" (id, "+columns+") VALUES "+strings.Join(rows, ", "))
	}
	return keys
}

func (s *site) storeDrafts(tenant int64, count int) []int64 {
	return s.store("drafts", "tenant", fmt.Sprint(tenant), count)
}

func (s *site) bind(query string) string { return sqldialect.For(s.Dialect).Bind(query) }

func (s *site) exec(conn sqldialect.Conn, query string, args ...any) sql.Result {
	return must(conn.ExecContext(context.Background(), s.bind(query), args...))
}

// query scans each row into dest, and returns how many there were.
func (s *site) query(conn sqldialect.Conn, dest []any, query string, args ...any) (count int) {
	check(sqldialect.EachRow(context.Background(), conn, s.bind(query), args, func(rows *sql.Rows) error {
		count++
		return rows.Scan(dest...)
	}))
	return count
}

// job makes its input, which is not measured, and returns the work.
type job func() (work func())

// cost is what a job took in each round, and the fewest round trips. The first round's include those of a cold start.
type cost struct {
	time  series
	trips int64
}

func (s *site) costs(rounds int, jobs ...job) []cost {
	costs, trials := make([]cost, len(jobs)), make([]trial, len(jobs))
	for i, prepare := range jobs {
		trials[i] = func() (took float64) {
			work := timed(1, prepare())
			if trips := s.wire.Count(func() { took = work() }).Trips; costs[i].trips == 0 || trips < costs[i].trips {
				costs[i].trips = trips
			}
			return took
		}
	}
	for i, times := range s.alternate(rounds, trials...) {
		costs[i].time = times
	}
	return costs
}

// costTable is the head for the rows of [site.compare].
func (b *bench) costTable(title, base string) {
	b.table(title+", with 1 ms for each round trip",
		"Database", "Work", "Through", "Round trips", base, "Time", base, "Ratio")
}

func (s *site) costRow(work, through string, ours, base cost) {
	s.row(s.name, work, through, fmt.Sprint(ours.trips), fmt.Sprint(base.trips),
		ours.time.String(), base.time.String(), digits(ours.time.over(base.time)))
}

// compare runs a job on each of books, and compares the others with the first.
func (s *site) compare(work string, rounds int, all []books, jobFor func(books) job) {
	var jobs []job
	for _, b := range all {
		jobs = append(jobs, jobFor(b))
	}
	costs := s.costs(rounds, jobs...)
	for i := 1; i < len(all); i++ {
		s.costRow(work, all[i].String(), costs[i], costs[0])
	}
}
