package main

import (
	"reflect"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
)

// Invoice starts as a draft with no number. When it is issued it gets one such as ACME-2027-000042,
// and within a tenant's year none is missing. Its id is a snowflake, which core.ID writes to JSON as a string.
type Invoice struct {
	ID       core.ID    `json:"id" idgen:"snowflake"`
	Tenant   string     `json:"tenant"`
	Customer string     `json:"customer"`
	Cents    int64      `json:"cents"`
	Date     *time.Time `json:"date"`
	Number   *string    `json:"number" gorm:"size:32;uniqueIndex" idgen:"gapless,deferred,biz=invoice,per=Tenant,reset=year,at=Date,zone=UTC,format={Tenant}-{yyyy}-{n},width=6"` //nolint:lll // a tag cannot be split
}

// storedNumber turns what a customer typed, such as "#acme-2027-42", into the number as it is stored.
func storedNumber(typed string) (string, error) {
	field, _ := reflect.TypeFor[Invoice]().FieldByName("Number")
	tag, err := core.ParseTag(field.Tag.Get("idgen"))
	if err != nil {
		return "", err
	}
	return tag.Canonical(strings.ToUpper(typed)) // the tenants' names are capitals
}
