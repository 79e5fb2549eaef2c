package gormtests

import (
	"errors"

	"gorm.io/gorm"
)

type Order struct {
	ID    int64 `idgen:"segment,start=5000"`
	Name  string
	Note  string
	Items []Item
	// SeenByHook is the id that BeforeCreate saw.
	SeenByHook int64 `gorm:"-"`
}

var errRejected = errors.New("rejected by the hook")

func (o *Order) BeforeCreate(*gorm.DB) error {
	if o.Name == "reject" {
		return errRejected
	}
	o.SeenByHook = o.ID
	return nil
}

type Item struct {
	ID      int64 `idgen:"snowflake"`
	OrderID int64
	Name    string
}

func orderModels() []any { return []any{&Order{}, &Item{}} }

type Author struct {
	ID   int64 `idgen:"segment,start=5000"`
	Name string
}

type Cover struct {
	ID     int64 `idgen:"snowflake"`
	PostID int64
	Name   string
}

type Comment struct {
	ID        int64 `idgen:"segment,start=7000"`
	OwnerID   int64
	OwnerType string
	Name      string
}

type Label struct {
	ID   int64  `idgen:"segment,start=8000"`
	Name string `gorm:"size:64;uniqueIndex"`
}

type Reader struct {
	ID   int64 `idgen:"snowflake"`
	Name string
}

// Subscription is a join model with an id of its own.
type Subscription struct {
	ID       int64 `idgen:"segment,start=9000"`
	PostID   int64 `gorm:"uniqueIndex:one_subscription"`
	ReaderID int64 `gorm:"uniqueIndex:one_subscription"`
}

type Post struct {
	ID       int64 `idgen:"segment,start=6000"`
	Name     string
	AuthorID *int64
	Author   *Author
	Cover    *Cover
	Comments []Comment `gorm:"polymorphic:Owner"`
	Labels   []*Label  `gorm:"many2many:post_labels"`
	Readers  []Reader  `gorm:"many2many:subscriptions"`
}
