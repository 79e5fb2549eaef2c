// Package modeltest runs seeded random work through several GORM and ent processes on one table, and checks after
// every step that the table holds exactly what a plain map says it should.
//
// keys_test.go is about keys, among rows that idgen did not number. numbers_test.go is about the segment, gapless and
// deferred numbers beside a key; its steps are in numbers_actions_test.go and drafts_test.go. billing_test.go predicts
// each number of a service whose verbs run in hooks, whose transactions run again, and whose bulk updates race.
//
// A seed fixes the steps, but not the moment at which a deadline ends or who wins a race. For a longer run, pass
// -model.seeds and -model.steps.
package modeltest
