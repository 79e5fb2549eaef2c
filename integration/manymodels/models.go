// Package manymodels is an application with up to 100 models of mixed kinds, in GORM and in ent. It shows what a start
// costs.
package manymodels

import (
	"fmt"
	"reflect"
	"slices"
	"time"
)

// Kinds is the number of kinds of model. Any so many neighbours of [Models] have one of each.
const Kinds = 5

// A model needs a Go type of its own. So each kind is generic, and takes two array types whose lengths name its table.
type (
	invoice[A, B any] struct {
		ID       int64  `idgen:"segment"`
		Token    int64  `idgen:"snowflake"`
		Tenant   int64  `gorm:"index:,unique,composite:number"`
		Number   string `gorm:"size:20;index:,unique,composite:number" idgen:"gapless,per=Tenant,reset=year,at=IssuedAt,zone=UTC,format={yyyy}-{n}"` //nolint:lll // a tag is one line
		IssuedAt time.Time
	}
	order[A, B any] struct {
		ID        int64  `idgen:"snowflake"`
		Number    string `gorm:"size:20;unique" idgen:"segment,prefix=ORD-,width=8"`
		InvoiceID *int64
		Invoice   *invoice[A, B]
	}
	receipt[A, B any] struct {
		ID     int64 `idgen:"segment"`
		Number int64 `gorm:"unique" idgen:"gapless,biz=receipt"`
	}
	ticket[A, B any] struct {
		ID     string `gorm:"size:30" idgen:"snowflake,prefix=tic_"`
		Tenant int64  `gorm:"index:,unique,composite:number"`
		Number int64  `gorm:"index:,unique,composite:number" idgen:"segment,per=Tenant"`
	}
	coupon[A, B any] struct {
		ID   int64 `idgen:"segment,biz=coupon"`
		Code int64 `gorm:"unique" idgen:"segment,scramble=8"`
	}
)

func (invoice[A, B]) TableName() string { return tableName[A, B]("invoices") }
func (order[A, B]) TableName() string   { return tableName[A, B]("orders") }
func (receipt[A, B]) TableName() string { return tableName[A, B]("receipts") }
func (ticket[A, B]) TableName() string  { return tableName[A, B]("tickets") }
func (coupon[A, B]) TableName() string  { return tableName[A, B]("coupons") }

func tableName[A, B any](kind string) string {
	return fmt.Sprintf("%s_%d%d", kind, reflect.TypeFor[A]().Len(), reflect.TypeFor[B]().Len())
}

// Models returns a new row of each of the 100 models.
func Models() []any {
	return slices.Concat(twenty[[0]bool](), twenty[[1]bool](), twenty[[2]bool](), twenty[[3]bool](), twenty[[4]bool]())
}

func twenty[A any]() []any {
	return slices.Concat(five[A, [0]bool](), five[A, [1]bool](), five[A, [2]bool](), five[A, [3]bool]())
}

func five[A, B any]() []any {
	return []any{&invoice[A, B]{Tenant: 7}, &order[A, B]{}, &receipt[A, B]{}, &ticket[A, B]{Tenant: 7}, &coupon[A, B]{}}
}
