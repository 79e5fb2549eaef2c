package main

import (
	"errors"
	"net/http"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
)

// Invoice has a number such as INV-2026-000042. Within a year, none is missing:
// the number is drawn in the invoice's own transaction, so a failed insert uses none.
type Invoice struct {
	ID      core.ID `json:"id"     idgen:"snowflake"`
	Number  string  `json:"number" idgen:"gapless,biz=shop_invoice,reset=year,format=INV-{yyyy}-{n},width=6" gorm:"size:32;unique"`
	OrderID int64   `json:"order"  gorm:"unique"`
}

func (s shop) invoice(w http.ResponseWriter, r *http.Request) {
	order, found := s.find(w, r)
	if !found {
		return
	}
	invoice := Invoice{OrderID: order.ID}
	switch err := s.db.WithContext(r.Context()).Create(&invoice).Error; {
	case errors.Is(err, gorm.ErrDuplicatedKey):
		http.Error(w, "the order has an invoice already", http.StatusConflict)
	case err != nil:
		fail(w, err)
	default:
		reply(w, http.StatusCreated, invoice)
	}
}
