package gormtests

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestAPolymorphicChildWithATextForItsOwner(t *testing.T) {
	type Sticker struct {
		ID        int64
		OwnerID   string `gorm:"type:varchar(32)"`
		OwnerType string
	}
	type Laptop struct {
		ID       core.ID   `idgen:"snowflake"`
		Stickers []Sticker `gorm:"polymorphic:Owner"`
	}
	type Bottle struct {
		ID       int64     `idgen:"snowflake"`
		Stickers []Sticker `gorm:"polymorphic:Owner"`
	}
	once(t, []any{&Laptop{}, &Bottle{}, &Sticker{}}, func(t *testing.T, a *app) {
		const cure = "Sticker.OwnerID: idgen: invalid tag: this foreign key is a string"
		assert.ErrorContains(t, a.ids.Prepare(t.Context(), &Laptop{}), cure)
		assert.ErrorContains(t, a.Create(&Laptop{Stickers: []Sticker{{}}}).Error, cure)
		laptop := Laptop{}
		ok(t, a.Create(&laptop))
		assert.ErrorContains(t, a.Model(&laptop).Association("Stickers").Append(&Sticker{}), cure)

		bottle := Bottle{Stickers: []Sticker{{}}}
		ok(t, a.Create(&bottle))
		assert.Equal(t, []string{core.ID(bottle.ID).String()}, a.texts(t, "SELECT owner_id FROM stickers"))
	})
}

func TestAnIDWithTheJSONOptionString(t *testing.T) {
	type Quoted struct {
		ID       core.ID  `json:"id,string" idgen:"snowflake"`
		ParentID *core.ID `json:",omitempty,string"`
		Count    int64    `json:"count,string"`
		Plain    core.ID  `json:"string"`
	}
	text, err := json.Marshal(Quoted{ID: 1 << 60})
	require.NoError(t, err)
	assert.ErrorContains(t, json.Unmarshal(text, &Quoted{}), `take ",string" out of the field's json tag`)
	once(t, nil, func(t *testing.T, a *app) {
		assert.Regexp(t, `^Quoted.ID: .*json tag\nQuoted.ParentID: .*json tag$`, a.ids.Prepare(t.Context(), &Quoted{}))
	})
}
