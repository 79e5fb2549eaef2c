package idlist

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/idgen/idgen/core"
)

const (
	columnSeparators = "\t|│"
	// valueSeparators end a text. The other separators may be inside one, as in "O'Brien (UK)-12".
	valueSeparators = columnSeparators + `,;，、；"`
)

var (
	// formatToken is a part of a format such as {n}. If it is no field, fixedToken matches it too.
	formatToken = regexp.MustCompile(`\{[^}]*\}`)
	fixedToken  = regexp.MustCompile(`(?i)^\{\s*(n|check|luhn|(yy|mm|dd|\+1|[-/._])+)\s*\}$`)

	date = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})\b`)
)

// texts are the values of a field whose tag says how they are written, such as SO-2027-000123.
type texts struct {
	tag core.Tag
	// fixed is the prefix, or the format without its tokens.
	fixed string
	// showsField is set if a part of a value is free text. Almost anything that ends in digits may then be a value.
	showsField bool
}

func newTexts(tag core.Tag) *texts {
	t := &texts{tag: tag, fixed: tag.Prefix + formatToken.ReplaceAllString(tag.Pattern, "0")}
	for _, token := range formatToken.FindAllString(tag.Pattern, -1) {
		t.showsField = t.showsField || !fixedToken.MatchString(token)
	}
	return t
}

func (t *texts) literals() string { return t.fixed }

func (*texts) argumentSeparator() string { return "\n" }

func (t *texts) joins(held []word, next word) (bool, error) {
	if strings.HasSuffix(held[0].gap, `"`) && !strings.Contains(next.gap, `"`) {
		return true, nil // inside quotes
	}
	if !strings.ContainsAny(next.gap, valueSeparators) {
		return true, nil
	}
	columns := strings.ContainsAny(next.gap, columnSeparators) || date.MatchString(held[0].text) ||
		date.MatchString(next.text)
	if t.showsField && columns {
		return false, fmt.Errorf("%q and %q look like two columns of a table; give only the column with the numbers",
			join(held), next.text)
	}
	return false, nil
}

// read takes the words for one value or, if they are none, for one value each.
func (t *texts) read(words []word) ([]Value, error) {
	whole, err := t.parse(words)
	if err != nil {
		return t.readEach(words, err)
	}
	for cut := 1; cut < len(words); cut++ {
		if t.isValue(words[:cut]) && t.isValue(words[cut:]) {
			return nil, fmt.Errorf("%q is ambiguous: it may be one value or several; put commas between values", whole.Text)
		}
	}
	return []Value{whole}, nil
}

func (t *texts) readEach(words []word, wholeErr error) ([]Value, error) {
	values := make([]Value, len(words))
	for i := range words {
		var err error
		if values[i], err = t.parse(words[i : i+1]); err != nil {
			return nil, wholeErr
		}
	}
	return values, nil
}

func (t *texts) parse(words []word) (v Value, err error) {
	v.Text = join(words)
	v.Number, err = t.tag.Parse(v.Text)
	return v, err
}

func (t *texts) isValue(words []word) bool {
	_, err := t.parse(words)
	return err == nil
}
