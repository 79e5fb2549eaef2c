// Command bench measures idgen beside its peers in one process, and prints
// Markdown tables of ratios. docs/performance.md has the method and the figures.
//
//	eval "$(integration/servers.sh start)"
//	go run ./integration/bench [-only generators,inserts] [-quick]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/integration/dbtest"
)

type section struct {
	name    string
	measure func(*bench)
}

func sections() []section {
	return []section{
		{"generators", generators}, {"adapters", adapters}, {"inserts", inserts}, {"imports", imports}, {"numbers", numbers},
		{"invoices", invoices}, {"adoption", adoption}, {"start", start},
		{"batches", batches}, {"goroutines", goroutines}, {"processes", processes}, {"load", load},
		{"monthend", monthEnd}, {"contention", contention}, {"groups", groups}, {"settings", settings}, {"tenants", tenants},
		{"upserts", upserts}, {"gaplessimports", gaplessImports}, {"reads", reads}, {"command", command},
	}
}

func main() {
	slog.SetLogLoggerLevel(slog.LevelError) // each scratch database would log its new tables
	if spec := os.Getenv(childVariable); spec != "" {
		child(spec)
		return
	}
	var names []string
	for _, s := range sections() {
		names = append(names, s.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the `sections` to run")
	quick := flag.Bool(
		"quick",
		false,
		"do a hundredth of the work: it shows that the command runs, and its figures mean nothing",
	)
	flag.Parse()
	if err := run(os.Stdout, *only, *quick); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, only string, quick bool) error {
	var chosen []section
	for name := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(only, ",", " "))) {
		at := slices.IndexFunc(sections(), func(s section) bool { return s.name == name })
		if at < 0 {
			return fmt.Errorf("unknown section %q; -help lists them", name)
		}
		chosen = append(chosen, sections()[at])
	}
	b := &bench{out: out, quick: quick, home: dbtest.SQLite}
	for _, e := range []dbtest.Engine{dbtest.Postgres, dbtest.MySQL} {
		if os.Getenv(e.Variable) != "" {
			b.home = e
		}
	}
	b.printf(
		"%s, %s/%s, %d cores; generators on %s\n",
		runtime.Version(),
		runtime.GOOS,
		runtime.GOARCH,
		runtime.GOMAXPROCS(0),
		b.home.Name,
	)
	for _, s := range chosen {
		began := time.Now()
		if err := b.attempt(s); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		b.printf("\nThe section %s took %s.\n", s.name, time.Since(began).Round(time.Second))
	}
	return nil
}

// failure ends a section; see check.
type failure struct{ error }

// check keeps error handling out of the measured loops.
func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// catch runs f, and returns the error that check raised in it.
func catch(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

func (b *bench) attempt(s section) error {
	err := catch(func() { s.measure(b) })
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	b.cleanups = nil
	return err
}
