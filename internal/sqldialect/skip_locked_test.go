package sqldialect

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichMySQLSkipsLockedRows(t *testing.T) {
	for version, want := range map[string]bool{
		"5.7.44-log": false, "8.0.1": true, "9.1.0": true, "8.0.11-TiDB-v7.5.0": false, "": false,
		"10.5.27-MariaDB": false, "10.11.6-MariaDB-0+deb12u1": true, "11.4.2-MariaDB": true,
	} {
		assert.Equal(t, want, mysqlSkipsLocked(version), version)
	}
}
