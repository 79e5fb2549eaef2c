package audittests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
)

func TestRecordsCostAWarmCreateNoStatement(t *testing.T) {
	type Slip struct {
		ID     int64
		Number int64 `idgen:"gapless,start=1000" gorm:"unique"`
	}
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		wire, through := relay.Before(t, d, 0)
		j := startJob(t, through, gormplugin.Config{}, &Slip{})
		j.must(j.Create(&Slip{}))
		sent := make(chan string, 100)
		wire.Intercept(func(request []byte) (pass relay.Fate) {
			sent <- string(request)
			return pass
		})
		j.must(j.Create(&Slip{}))
		require.NotEmpty(t, sent)
		for len(sent) > 0 {
			require.NotRegexp(t, "#first,|#biz,", <-sent)
		}
	})
}
