package gormplugin_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
)

type Order struct {
	ID     int64  `idgen:"segment,biz=order,start=1000"`
	Number string `idgen:"segment,biz=order_no,prefix=ORD-,width=8" gorm:"size:32;uniqueIndex"`
}

func Example() {
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err != nil {
		log.Fatal(err)
	}
	ids := gormplugin.New(gormplugin.Config{})
	if err := db.Use(ids); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = ids.Close() }()
	if err := db.AutoMigrate(&Order{}); err != nil {
		log.Panic(err)
	}

	orders := []Order{{}, {ID: 7}, {}}
	err = db.Create(&orders).Error
	fmt.Println(orders, err)
	// Output: [{1000 ORD-00000001} {7 ORD-00000002} {1001 ORD-00000003}] <nil>
}

// An invoice starts as a draft, and gets its number when it is issued.
func ExamplePlugin_Assign() {
	type Invoice struct {
		ID     core.ID `idgen:"snowflake"`
		Number *string `idgen:"gapless,deferred,prefix=INV-,width=4" gorm:"size:32;uniqueIndex"`
	}
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err != nil {
		log.Fatal(err)
	}
	ids := gormplugin.New(gormplugin.Config{})
	defer func() { _ = ids.Close() }()
	var invoice Invoice
	if err := errors.Join(db.Use(ids), db.AutoMigrate(&invoice), db.Create(&invoice).Error); err != nil {
		log.Panic(err)
	}

	fmt.Println(ids.Peek(db, &invoice, "Number"))
	if err := ids.Assign(db, &invoice, "Number"); err != nil {
		log.Panic(err)
	}
	fmt.Println(*invoice.Number)
	fmt.Println(ids.Audit(db, &Invoice{}, "Number"))
	// Output:
	// INV-0001 <nil>
	// INV-0001
	// OK: 1 numbered row in 1 counter <nil>
}

// In a unit test, a store in memory gives predictable ids and sends no SQL.
func ExampleConfig_unitTest() {
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err != nil {
		log.Fatal(err)
	}
	if err := db.Use(gormplugin.New(gormplugin.Config{Store: core.NewMemoryStore()})); err != nil {
		log.Fatal(err)
	}
	if err := db.AutoMigrate(&Order{}); err != nil {
		log.Fatal(err)
	}

	var order Order
	err = db.Create(&order).Error
	fmt.Println(order.ID, err, db.Migrator().HasTable("id_segment"))
	// Output: 1000 <nil> false
}
