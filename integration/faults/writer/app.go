package writer

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
)

// poolSize is no more than the inserting tasks of a pool, so that transactions
// that wait for ids can fill it.
const poolSize = 2

// app is a pool, the generator on it, and the tasks that insert through it.
type app struct {
	pool      *sql.DB
	generator *core.Generator
	inserts   []task
}

func (p *process) open() []*app {
	must(mysql.SetLogger(&mysql.NopLogger{}))
	if p.ORMs {
		return []*app{p.openGORM(), p.openEnt()}
	}
	pool := p.openPool()
	store, err := leafdao.New(pool, p.storeConfig())
	must(err)
	generator, err := core.New(store, p.config())
	must(err)
	return []*app{{pool: pool, generator: generator}}
}

func (p *process) openPool() *sql.DB {
	pool, err := sql.Open(p.Database.Driver, p.Database.DSN)
	must(err)
	pool.SetMaxOpenConns(poolSize)
	return pool
}

func (p *process) config() core.Config {
	cfg := core.Config{WaitTimeout: p.WaitTimeout, Horizon: p.Horizon, MaxStep: p.MaxStep}
	if p.Skew != 0 {
		cfg.Now = func() time.Time { return time.Now().Add(p.Skew) }
	}
	return cfg
}

func (p *process) storeConfig() leafdao.Config {
	return leafdao.Config{Dialect: p.Database.Dialect, SkipFailoverGuard: p.Unguarded}
}

// shutDown looks at the pool before closing it, which would hide a leak.
func (a *app) shutDown() error {
	if err := a.generator.Close(); err != nil && !outage(err) {
		return err
	}
	return errors.Join(within(10*time.Second, func() error {
		if s := a.pool.Stats(); s.InUse > 0 || s.MaxOpenConnections != poolSize {
			return fmt.Errorf("the pool is left with %d connections in use and a limit of %d", s.InUse, s.MaxOpenConnections)
		}
		return nil
	}), a.pool.Close())
}
