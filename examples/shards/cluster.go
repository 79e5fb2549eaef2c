package main

import (
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/gormplugin"
)

// shards is the number in Order's tag.
const shards = 8

// Order has an id with the same remainder as its user's: ID % 8 == UserID % 8.
type Order struct {
	ID     int64 `idgen:"snowflake,shard=UserID%8"`
	UserID int64 `gorm:"index"`
	Item   string
}

// cluster is a table of orders for each shard, dealt out over some databases.
type cluster struct {
	databases []*gorm.DB
	plugins   []*gormplugin.Plugin
}

// open connects to the databases and creates the tables. Call close even if it fails.
func (c *cluster) open(dialectors ...gorm.Dialector) error {
	var cfg gormplugin.Config
	for _, dialector := range dialectors {
		db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard})
		if err != nil {
			return err
		}
		plugin := gormplugin.New(cfg)
		c.databases, c.plugins = append(c.databases, db), append(c.plugins, plugin)
		if err := db.Use(plugin); err != nil {
			return err
		}
		// The first database hands out the worker ids, and the other plugins borrow its generator.
		// With generators of their own, each would be worker 0, and they would repeat each other's ids.
		cfg.Generator = plugin.Generator()
	}
	for shard := range int64(shards) {
		if err := c.table(shard).AutoMigrate(&Order{}); err != nil {
			return err
		}
	}
	return nil
}

// locate takes a user's id or an order's.
func (c *cluster) locate(id int64) (database int, table string) {
	shard := int(id % shards)
	return shard % len(c.databases), fmt.Sprintf("orders_%d", shard)
}

func (c *cluster) table(id int64) *gorm.DB {
	database, table := c.locate(id)
	return c.databases[database].Table(table)
}

func (c *cluster) place(order *Order) error { return c.table(order.UserID).Create(order).Error }

func (c *cluster) find(id int64) (order Order, err error) {
	err = c.table(id).Take(&order, "id = ?", id).Error
	return order, err
}

// close ends with the first database, whose generator needs it to give back the worker id.
func (c *cluster) close() (err error) {
	for i, db := range slices.Backward(c.databases) {
		err = errors.Join(err, c.plugins[i].Close(), closePool(db))
	}
	return err
}

func closePool(db *gorm.DB) error {
	pool, err := db.DB()
	if err != nil {
		return err
	}
	return pool.Close()
}
