// Package adapter is what GORM and ent share: creates, updates and the verbs. In order:
//
//	source.go    a [Source] holds the generator
//	model.go     a [Model] has the tagged fields of one GORM model or ent entity
//	start.go     checks all models at once, at start-up
//	fill.go      fills a field whose numbers are drawn outside the row's transaction
//	gapless.go   fills those that are drawn inside it, and undoes that if the INSERT fails
//	dates.go     dates the rows that have no time; texts.go writes the texts of numbers
//	strategy.go  all that differs between snowflakes, segments and gapless numbers
//	ahead.go     reserves for a single writer's next transaction
//	guard.go     makes an UPDATE fail if it would change a row's number, or take it to another counter
//	update.go    keeps a number that an UPDATE may write from being issued
//	change.go    is the guard's rule for a row that has been read, by an upsert, an import or Reassign
//	assign.go    Assign and Reassign; stored.go and keyed.go lock and write their rows
//	group_*.go   lets concurrent calls of Assign share a transaction
//	verbs.go     Peek, SetNext and Audit; rawrows.go fills rows that the application writes by itself
//
// An ORM supplies only a [Statement]: access to its rows and to its connection. Two invariants hold here. A preset is
// skipped before its row is written, and before any other row of its statement draws. Gapless counters are locked in
// order of biz and name, and numbers that no row gets are given back, or else the transaction is rolled back.
//
// It imports core, leafdao, schema and the internal packages below it, and no ORM.
package adapter
