package audit

import (
	"strings"

	"github.com/idgen/idgen/core"
)

// digestMark is in the name of a counter whose scope was too long to spell out.
const digestMark = ",#"

// counterNames recognises the counters of one tag by their names, which are "biz" or "biz,period,value,value".
type counterNames struct {
	// sample is one such name.
	sample string
	scoped bool
}

func namesOf(t Table) counterNames {
	row := core.Row{Per: make([]core.Value, len(t.Per))}
	return counterNames{sample: t.Series.Counter(row), scoped: t.Tag.Per != "" || t.Tag.Reset != ""}
}

// has is false for the counters of the same biz that an earlier per or reset has left behind, and for a
// name that a digest has cut so short that it does not show its biz.
func (n counterNames) has(name string) bool {
	if !n.scoped {
		return name == n.sample
	}
	biz, scope, _ := strings.Cut(name, ",")
	sampleBiz, sampleScope, _ := strings.Cut(n.sample, ",")
	if biz != sampleBiz || strings.HasPrefix(scope, "#") {
		return false
	}
	period, _, _ := strings.Cut(scope, ",")
	samplePeriod, _, _ := strings.Cut(sampleScope, ",")
	return strings.Contains(name, digestMark) ||
		len(period) == len(samplePeriod) && strings.Count(name, ",") == strings.Count(n.sample, ",")
}
