package enthook

import (
	"database/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
)

// Config holds the settings of a generated client's option IDConfig. The zero value works. At most one of DB, Store
// and Generator may be set.
type Config struct {
	// Core configures the generator, unless Generator is set.
	Core core.Config
	// DAO configures idgen's tables, unless Store or Generator is set. Its Dialect is found from the driver.
	DAO leafdao.Config
	// DB is the pool for idgen's tables. Default: the driver's own. Set it if a
	// wrapper hides that pool, or to give idgen another.
	DB *sql.DB
	// Store replaces idgen's tables, for example with a [core.MemoryStore] in unit tests.
	Store core.Store
	// Generator is an existing generator to draw from. The client's Close leaves it open.
	Generator *core.Generator
	// SkipAdoption keeps the first create of an entity from reading its table's
	// highest key, above which segment ids otherwise start.
	SkipAdoption bool
	// GroupAssign lets concurrent UpdateOne calls that only assign a number of one gapless counter share a transaction,
	// if they are in none. A busy counter then issues many times as many numbers. It is off by default, because one
	// caller's session then writes another's row: leave it off if a context chooses a session's schema or role.
	GroupAssign bool
}
