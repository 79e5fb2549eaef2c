package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
)

// Order has a short id for URLs, and a number such as SO-20261225-000123 that starts again each day.
// Order numbers may have gaps, and in return no order waits for another.
type Order struct {
	ID       int64  `json:"id"       idgen:"segment,biz=shop_order"`
	Number   string `json:"number"   idgen:"segment,biz=shop_order_no,reset=day,format=SO-{yyyyMMdd}-{n},width=6" gorm:"size:32;unique"`
	Customer string `json:"customer" gorm:"size:64"`
	Items    []Item `json:"items"`
}

// Item has a snowflake id, which JSON writes as a string.
type Item struct {
	ID       core.ID `json:"id" idgen:"snowflake"`
	OrderID  int64   `json:"-"`
	SKU      string  `json:"sku" gorm:"size:64"`
	Quantity int     `json:"quantity"`
}

// request has no ids: one that is set is kept, so a client must not be able to send one.
type request struct {
	Customer string
	Items    []struct {
		SKU      string
		Quantity int
	}
}

func (r request) order() (Order, error) {
	fits := func(text string) bool { return text != "" && utf8.RuneCountInString(text) <= 64 }
	if !fits(r.Customer) || len(r.Items) == 0 || len(r.Items) > 1000 {
		return Order{}, errors.New("an order needs a customer of up to 64 characters, and 1 to 1000 items")
	}
	order := Order{Customer: r.Customer}
	for _, item := range r.Items {
		if !fits(item.SKU) || item.Quantity < 1 {
			return Order{}, errors.New("an item needs a sku of up to 64 characters, and a quantity of 1 or more")
		}
		order.Items = append(order.Items, Item{SKU: item.SKU, Quantity: item.Quantity})
	}
	return order, nil
}

type shop struct{ db *gorm.DB }

func (s shop) create(w http.ResponseWriter, r *http.Request) {
	var req request
	var order Order
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&req)
	if err == nil {
		order, err = req.order()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := s.db.WithContext(r.Context()).Create(&order).Error; err != nil {
		fail(w, err)
		return
	}
	reply(w, http.StatusCreated, order)
}

func (s shop) get(w http.ResponseWriter, r *http.Request) {
	if order, found := s.find(w, r); found {
		reply(w, http.StatusOK, order)
	}
}

// find loads the order that the path names. If it cannot, it answers the request.
func (s shop) find(w http.ResponseWriter, r *http.Request) (order Order, found bool) {
	id, err := core.ParseID(r.PathValue("id"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return Order{}, false
	}
	byID := func(db *gorm.DB) *gorm.DB { return db.Order("id") }
	switch err := s.db.WithContext(r.Context()).Preload("Items", byID).Take(&order, "id = ?", id).Error; {
	case errors.Is(err, gorm.ErrRecordNotFound):
		http.NotFound(w, r)
	case err != nil:
		fail(w, err)
	default:
		return order, true
	}
	return Order{}, false
}

func reply[T Order | Invoice](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

func fail(w http.ResponseWriter, err error) {
	log.Print(err)
	http.Error(w, "not available; see the log", http.StatusServiceUnavailable)
}
