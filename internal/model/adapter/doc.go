// Package adapter is a create's way from a tag to a filled field, for GORM and ent alike. In order:
//
//	source.go    a [Source] holds the generator
//	model.go     a [Model] has the tagged fields of one GORM model or ent entity
//	fill.go      fills a field whose numbers are drawn outside the row's transaction
//	gapless.go   fills those that are drawn inside it, and undoes that if the INSERT fails
//	strategy.go  all that differs between snowflakes, segments and gapless numbers
//	ahead.go     reserves for a single writer's next transaction
//	update.go    keeps a stored row's number and scope as they are
//	verbs.go     Peek, SetNext and Audit; assign.go has Assign and Reassign
//
// An ORM supplies only a [Statement]: access to its rows and to its connection. Two invariants hold here. A preset is
// skipped before its row is written, and before any other row of its statement draws. Gapless counters are locked in
// order of biz and name, and numbers that no row gets are given back, or else the transaction is rolled back.
//
// It imports core, leafdao, schema and the internal packages below it, and no ORM.
package adapter
