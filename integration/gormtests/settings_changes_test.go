package gormtests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// A row's date is that in its own zone, so another zone's new year must not go on from it.
func TestAnotherZonesYearStartsFromOne(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		inUTC := aucklandTab()
		inUTC.Zone = "UTC"
		assert.Equal(t, "NZ-2030-0001", *a.issue(t, inUTC).Number)
		assert.Equal(t, "NZ-2031-0001", *a.issue(t, aucklandTab()).Number)
		a.auditTabs(t)

		moved := aucklandTab()
		moved.TenantID = 2
		moved = a.issue(t, moved)
		moved.Zone = "UTC"
		require.NoError(t, a.ids.Reassign(a.DB, &moved, "Seq"))
		assert.Equal(t, "NZ-2030-0001", *moved.Number)
	})
}

// Such a row was issued before the model had the integer.
func TestAssignKeepsATextThatLacksItsNumber(t *testing.T) {
	withTabs(t, func(t *testing.T, a *app) {
		old := aucklandTab()
		old.IssuedAt = &aucklandsNewYear
		ok(t, a.Create(&old))
		ok(t, a.Exec("UPDATE tabs SET number = 'OLD-17'"))

		err := a.ids.Assign(a.DB, &old, "Seq")
		assert.ErrorIs(t, err, core.ErrNumberChange)
		assert.ErrorContains(t, err, "set Tab.Seq")
		assert.Equal(t, []string{"OLD-17"}, a.texts(t, "SELECT number FROM tabs"))

		ok(t, a.WithContext(core.WithImport(t.Context())).Model(&old).Update("seq", 17))
		require.NoError(t, a.ids.Assign(a.DB, &old, "Seq"))
		assert.Equal(t, "OLD-17", *old.Number)
		assert.Equal(t, "NZ-2031-0018", *a.issue(t, aucklandTab()).Number)
	})
}

func TestAnUpsertKeepsASegmentNumberAndItsTextTogether(t *testing.T) {
	type Stub struct {
		ID   int64  `idgen:"segment"`
		Seq  int64  `idgen:"segment,biz=stub_numbers"`
		Text string `idgen:"text,of=Seq,prefix=S-" gorm:"size:16;uniqueIndex"`
		Note string
	}
	onEngines(t, dbtest.All(), gormplugin.Config{}, []any{&Stub{}}, func(t *testing.T, a *app) {
		var stub Stub
		ok(t, a.Create(&stub))
		assert.ErrorIs(t, a.Save([]Stub{{ID: stub.ID, Seq: 77, Text: stub.Text}}).Error, core.ErrNumberChange)
		assert.ErrorIs(t, a.Save([]Stub{{ID: stub.ID, Seq: 77}}).Error, core.ErrNumberChange)
		assert.ErrorIs(t, a.Save([]Stub{{ID: stub.ID, Seq: stub.Seq, Text: "S-77"}}).Error, core.ErrNumberChange)
		ok(t, a.Save([]Stub{{ID: stub.ID, Note: "kept"}, {}}))
		assert.Equal(t, []string{"S-1"}, a.texts(t, "SELECT text FROM stubs WHERE seq = 1 AND note = 'kept'"))
	})
}
