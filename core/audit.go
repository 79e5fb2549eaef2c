package core

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxFindings is the most findings that an [Audit] lists.
const MaxFindings = 1000

// Audit is the result of comparing a table's gapless numbers with each other and with their counters.
type Audit struct {
	// Counters are in order of name.
	Counters []AuditedCounter
	// Findings are in order of counter and number, with the unreadable values last.
	Findings []Finding
	// Omitted counts the findings beyond [MaxFindings].
	Omitted int64
	// Unnumbered counts the rows that have no number, such as drafts. They are no finding.
	Unnumbered int64
}

// AuditedCounter sums up the rows that one counter has numbered.
type AuditedCounter struct {
	// Name is as [Series.Counter] gives it.
	Name string
	// Rows counts its rows. First and Last are their lowest and highest number, or 0 if there are none.
	Rows, First, Last int64
	// Missing counts the numbers that no row has, from where the series began up to Last.
	// Repeated counts those that several have.
	Missing, Repeated int64
	// Value is the last number that the counter has issued, or 0.
	Value int64
	// Exists is false if the counter is not stored yet. It will then start above its rows.
	Exists bool
}

// FindingKind says what is wrong.
type FindingKind string

// The kinds of finding.
const (
	// FindingMissing is a run of numbers that no row has, from where the series began on, and before the last row's.
	FindingMissing FindingKind = "missing"
	// FindingRepeated is a run of numbers that more than one row each has.
	FindingRepeated FindingKind = "repeated"
	// FindingAhead is the numbers that the counter has issued after the last row's.
	FindingAhead FindingKind = "ahead"
	// FindingBehind is the numbers up to the last row's that the counter has yet to issue.
	FindingBehind FindingKind = "behind"
	// FindingUnreadable is a value that the tag could not have written, or whose row does not tell its period.
	FindingUnreadable FindingKind = "unreadable"
)

// Finding is one fault in a table's numbers.
type Finding struct {
	Kind FindingKind
	// Counter, and its numbers First through Last, are set for every kind but [FindingUnreadable].
	Counter     string
	First, Last int64
	// Text is the unreadable value, or its first 200 bytes.
	Text string
	// MayBeStart is set if the numbers are the counter's first, and it has no record of a later beginning. They are no
	// fault if an earlier release of idgen began the series after them. String says how to record that.
	MayBeStart bool
}

// OK tells whether the audit found nothing wrong.
func (a Audit) OK() bool { return len(a.Findings) == 0 }

// String returns a line of totals, and a line for each finding.
func (a Audit) String() string {
	var rows int64
	for _, c := range a.Counters {
		rows += c.Rows
	}
	verdict := "OK"
	if !a.OK() {
		verdict = countOf(int64(len(a.Findings))+a.Omitted, "finding")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s in %s", verdict, countOf(rows, "numbered row"), countOf(int64(len(a.Counters)), "counter"))
	if a.Unnumbered > 0 {
		fmt.Fprintf(&text, ", and %s with no number", countOf(a.Unnumbered, "row"))
	}
	for _, f := range a.Findings {
		text.WriteString("\n" + f.String())
	}
	if a.Omitted > 0 {
		fmt.Fprintf(&text, "\nand %d more", a.Omitted)
	}
	return text.String()
}

// String returns the finding as a sentence.
func (f Finding) String() string {
	if f.MayBeStart {
		return fmt.Sprintf("%s; if an older idgen began it at %d, run: idgen began '%s' %[2]d",
			f.fault(), f.Last+1, f.Counter)
	}
	return f.fault()
}

func (f Finding) fault() string {
	numbers := strconv.FormatInt(f.First, 10)
	if f.Last != f.First {
		numbers += " to " + strconv.FormatInt(f.Last, 10)
	}
	switch f.Kind {
	case FindingMissing:
		return f.Counter + ": no row has " + numbers
	case FindingRepeated:
		return f.Counter + ": more than one row has " + numbers
	case FindingAhead:
		return f.Counter + ": the counter is ahead of its rows, and no row has " + numbers
	case FindingBehind:
		return f.Counter + ": the counter is behind its rows, and has yet to issue " + numbers
	}
	return fmt.Sprintf("%q is no number of this tag, or its row has no time", f.Text)
}

func countOf(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(n, 10) + " " + noun
}
