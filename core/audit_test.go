package core_test

import (
	"fmt"

	"github.com/idgen/idgen/core"
)

func ExampleAudit() {
	audit := core.Audit{Counters: []core.AuditedCounter{{Name: "invoice,2027", Rows: 317}}, Unnumbered: 1}
	fmt.Println(audit.OK(), audit)

	audit.Findings = []core.Finding{
		{Kind: core.FindingMissing, Counter: "invoice,2027", First: 5, Last: 7},
		{Kind: core.FindingRepeated, Counter: "invoice,2027", First: 9, Last: 9},
		{Kind: core.FindingAhead, Counter: "invoice,2027", First: 320, Last: 321},
		{Kind: core.FindingUnreadable, Text: "void"},
	}
	fmt.Println(audit.OK(), audit)
	// Output:
	// true OK: 317 numbered rows in 1 counter, and 1 row with no number
	// false 4 findings: 317 numbered rows in 1 counter, and 1 row with no number
	// invoice,2027: no row has 5 to 7
	// invoice,2027: more than one row has 9
	// invoice,2027: the counter is ahead of its rows, and no row has 320 to 321
	// "void" is no number of this tag, or its row has no time
}
