package gormplugin

import (
	"fmt"
	"reflect"
	"regexp"

	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/bounded"
)

// picksSchema matches the statements with which an application turns a connection to one tenant's tables.
var picksSchema = regexp.MustCompile(
	`(?i)^\s*(USE\s|(RESET|SET(\s+LOCAL|\s+SESSION)?)\s+(search_path|SCHEMA)\b|SELECT\s+set_config\(\s*'search_path')`)

// maxTenantConns bounds memory, since nothing tells us when a transaction ends.
const maxTenantConns = 4096

// tenants remembers which schema each transaction was turned to, so that a table
// of the same name is adopted there too, at no round trip for each create. Where
// we miss the statement, the adapter finds the other table after one collision.
type tenants struct {
	byConn *bounded.Map[gorm.ConnPool, string]
}

func newTenants() tenants { return tenants{bounded.NewMap[gorm.ConnPool, string](maxTenantConns)} }

// watch is the callback that follows Exec.
func (t *tenants) watch(db *gorm.DB) {
	stmt := db.Statement
	conn, held := statement.Conn(stmt)
	if held && db.Error == nil && !db.DryRun && picksSchema.MatchString(stmt.SQL.String()) && isPointer(conn) {
		t.byConn.Put(conn, fmt.Sprint(stmt.SQL.String(), stmt.Vars))
	}
}

// of returns a text that is equal for connections that were turned to the same schema, and "" for others.
func (t *tenants) of(conn gorm.ConnPool) (tenant string) {
	if isPointer(conn) {
		tenant, _ = t.byConn.Get(conn)
	}
	return tenant
}

// isPointer tells whether conn is certain to be usable as a map's key.
func isPointer(conn gorm.ConnPool) bool { return reflect.TypeOf(conn).Kind() == reflect.Pointer }
