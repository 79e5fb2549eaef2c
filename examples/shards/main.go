// Command shards spreads orders by user over eight tables in two databases.
// An order's id tells its shard, so it can be found without knowing its user.
//
//	go run ./examples/shards
//
// The databases are SQLite files in a temporary directory.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
)

func main() {
	dir, err := os.MkdirTemp("", "idgen-shards-")
	if err != nil {
		log.Fatal(err)
	}
	err = run(os.Stdout, sqliteFile(dir, "east.db"), sqliteFile(dir, "west.db"))
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func sqliteFile(dir, name string) gorm.Dialector {
	return sqlite.Open(filepath.Join(dir, name) + "?_pragma=busy_timeout(10000)")
}

func run(out io.Writer, databases ...gorm.Dialector) (err error) {
	c := new(cluster)
	defer func() { err = errors.Join(err, c.close()) }()
	if err := c.open(databases...); err != nil {
		return err
	}
	for _, user := range []int64{1, 2, 7, 9, 14} {
		placed := Order{UserID: user, Item: "tea"}
		if err := c.place(&placed); err != nil {
			return err
		}
		found, err := c.find(placed.ID)
		if err != nil {
			return err
		}
		database, table := c.locate(found.ID)
		if _, err := fmt.Fprintf(
			out,
			"order %d of user %2d is in %s of database %d\n",
			found.ID,
			found.UserID,
			table,
			database,
		); err != nil {
			return err
		}
	}
	return nil
}
