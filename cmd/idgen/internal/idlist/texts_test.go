package idlist

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

const (
	tickets  = "gapless,per=Project,format={Project}-{n}"
	invoices = "gapless,reset=year,format=INV {yyyy}/{n}"
)

func formOf(t *testing.T, text string) Form {
	t.Helper()
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	return FormOf(tag)
}

func TestEveryListOfIDsIsAlsoAListOfTexts(t *testing.T) {
	for tag, want := range map[string][]Value{
		tickets:                       {{"WEB-12", 12}, {"O'Brien (UK)-7", 7}},
		invoices:                      {{"INV 2027/12", 12}, {"inv 2026/7", 7}},
		"segment,prefix=ORD-":         {{"ORD-12", 12}, {"ORD-007", 7}},
		"segment,format=No. # {n}":    {{"No. # 12", 12}, {"No. # 7", 7}},
		"segment,format=A - {n} - B":  {{"A - 12 - B", 12}, {"A - 7 - B", 7}},
		"segment,format={yyyy}. {n}.": {{"2027. 12.", 12}, {"2026. 7.", 7}},
	} {
		for _, list := range []string{
			"<1>\n<2>", "<1>\r<2>\r", "\ufeff<1>\r\n\r\n<2>\r\n", "<1>, <2>", "<1>;<2>;", `["<1>", "<2>"]`, "('<1>','<2>');",
			"- <1>\n* <2>", "1) \"<1>\"\n2) \"<2>\"", "// two\n<1> // first\n<2>", "```\nticket key\n<1>\n<2>\n```",
			"+-----+\n| key |\n+-----+\n| <1> |\n| <2> |\n+-----+\n2 rows in set\n", " key\n-----\n <1>\n <2>\n(2 rows)\n",
		} {
			list = strings.NewReplacer("<1>", want[0].Text, "<2>", want[1].Text).Replace(list)
			got, err := readValues(strings.NewReader(list), formOf(t, tag))
			require.NoError(t, err, "%s in %q", tag, list)
			require.Equal(t, want, got, "%s in %q", tag, list)
		}
	}
}

func TestTextsWithSeparatorsInThem(t *testing.T) {
	for _, c := range []struct {
		tag, list string
		want      []Value
	}{
		{tickets, `"Acme, Inc-12","WEB-7"`, []Value{{"Acme, Inc-12", 12}, {"WEB-7", 7}}},
		{tickets, "1. WEB-12\n2. WEB-7", []Value{{"WEB-12", 12}, {"WEB-7", 7}}},
		{"segment,format=A({n})", "A(12), A(7)", []Value{{"A(12)", 12}, {"A(7)", 7}}},
		{"segment,prefix=A-", "A-12 A-7\tA-3", []Value{{"A-12", 12}, {"A-7", 7}, {"A-3", 3}}},
	} {
		got, err := readValues(strings.NewReader(c.list), formOf(t, c.tag))
		require.NoError(t, err, c.list)
		require.Equal(t, c.want, got)
		got, err = Parse([]string{c.list}, formOf(t, c.tag))
		require.NoError(t, err, c.list)
		require.Equal(t, c.want, got)
	}
}

func TestAFieldDoesNotSwallowTheRestOfALine(t *testing.T) {
	for line, cause := range map[string]string{
		"WEB-12\t2027-03-09":       "two columns",
		"| WEB-12 | fix login-2 |": "two columns",
		"WEB-12,2027-03-09":        "two columns",
		"09-03-2027;WEB-12":        "two columns",
		"WEB-12 2027-03-09":        "ambiguous",
		"WEB-12 paid 2027-03-09":   "ambiguous",
		"WEB-12 WEB-13":            "ambiguous",
		"NULL, WEB-12":             `"NULL"`,
		"WEB-1x, WEB-12":           `"WEB-1x"`,
	} {
		got, err := readValues(strings.NewReader("WEB-1\n"+line), formOf(t, tickets))
		require.ErrorContains(t, err, "line 2: ", line)
		require.ErrorContains(t, err, cause)
		require.Equal(t, []Value{{"WEB-1", 1}}, got)
	}
}
