package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/idgen/idgen/core"
)

// auditReport is a [core.Audit] in JSON.
type auditReport struct {
	OK         bool             `json:"ok"`
	Findings   []findingRow     `json:"findings"`
	Omitted    int64            `json:"omitted"`
	Unnumbered int64            `json:"unnumbered"`
	Counters   []auditedCounter `json:"counters"`
}

type findingRow struct {
	Kind       core.FindingKind `json:"kind"`
	Counter    string           `json:"counter,omitempty"`
	First      core.ID          `json:"first,omitempty"`
	Last       core.ID          `json:"last,omitempty"`
	Text       string           `json:"text,omitempty"`
	MayBeStart bool             `json:"may_be_start,omitempty"`
}

type auditedCounter struct {
	Counter  string   `json:"counter"`
	Rows     int64    `json:"rows"`
	First    core.ID  `json:"first"`
	Last     core.ID  `json:"last"`
	Missing  int64    `json:"missing"`
	Repeated int64    `json:"repeated"`
	Value    *core.ID `json:"value,omitempty"`
}

func newAuditReport(result core.Audit) auditReport {
	r := auditReport{
		OK: result.OK(), Omitted: result.Omitted, Unnumbered: result.Unnumbered,
		Findings: make([]findingRow, len(result.Findings)), Counters: make([]auditedCounter, len(result.Counters)),
	}
	for i, f := range result.Findings {
		r.Findings[i] = findingRow{f.Kind, f.Counter, core.ID(f.First), core.ID(f.Last), f.Text, f.MayBeStart}
	}
	for i, c := range result.Counters {
		r.Counters[i] = auditedCounter{c.Name, c.Rows, core.ID(c.First), core.ID(c.Last), c.Missing, c.Repeated, nil}
		if c.Exists {
			r.Counters[i].Value = (*core.ID)(&result.Counters[i].Value)
		}
	}
	return r
}

func (a *app) printAudit(result core.Audit, listCounters bool) error {
	if !result.OK() {
		a.exitStatus = exitFindings
	}
	r := newAuditReport(result)
	if err := a.out.record(r, "%s\n", result); err != nil || a.out.json || !listCounters {
		return err
	}
	w := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(w, "\nCOUNTER\tROWS\tFIRST\tLAST\tMISSING\tREPEATED\tVALUE\n")
	for _, c := range r.Counters {
		value := ""
		if c.Value != nil {
			value = c.Value.String()
		}
		_, _ = fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%s\n",
			printable(c.Counter), c.Rows, c.First, c.Last, c.Missing, c.Repeated, printable(value))
	}
	return w.Flush()
}
