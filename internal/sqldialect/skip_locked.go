package sqldialect

import (
	"context"
	"fmt"
	"strings"
)

// SkipLocked follows [Dialect.ForNoKeyUpdate], to leave out the rows that another transaction has locked.
const SkipLocked = " SKIP LOCKED"

// SkipsLocked tells whether the server behind conn has [SkipLocked].
func (d *Dialect) SkipsLocked(ctx context.Context, conn Conn) (bool, error) {
	if d.skipsLocked == nil {
		return false, nil
	}
	var version string
	err := ScanRow(ctx, conn, "SELECT version()", nil, &version)
	return err == nil && d.skipsLocked(version), err
}

// mysqlSkipsLocked is true from MySQL 8 and MariaDB 10.6. TiDB reports MySQL 8, but does not promise the clause.
func mysqlSkipsLocked(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || strings.Contains(version, "TiDB") {
		return false
	}
	if strings.Contains(version, "MariaDB") {
		return major > 10 || major == 10 && minor >= 6
	}
	return major >= 8
}
