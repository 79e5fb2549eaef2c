// Package entruntime is called by the code that package entcgen generates. Applications do not import it, and it
// changes together with entcgen.
//
// The generated builders hand it ent's own specs in place of calling package sqlgraph:
//
//	runtime.go      a client's generator; entity.go has what it knows of each entity
//	hook.go         draws ids before the application's hooks run
//	create.go       a create's way from its specs to the INSERT; rows.go gives access to those specs
//	upsert.go       keeps the numbers of the rows that an upsert meets; upsert_guard.go keeps drawn ids from meeting any
//	fill.go         fills entities with no INSERT; group.go lets concurrent assigns share a transaction
//	edges.go        writes the edges that are stored in other tables
//	update.go       guards an UPDATE; verbs.go has Assign, Reassign, Peek, SetNext and Audit
//	conditions.go   builds the SQL that those add
//	assignments.go  finds out what a modifier or a conflict option assigns
//	conn.go         connections and transactions; driver.go sees Commit and Close
//
// It imports ent, but neither GORM nor a database driver.
package entruntime
