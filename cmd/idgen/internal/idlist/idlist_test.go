package idlist

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

const first, second core.ID = 662082630451204096, 890399407000784896

// fill puts the two ids in place of <1> and <2>.
var fill = strings.NewReplacer("<1>", first.String(), "<2>", second.String()).Replace

func readValues(r io.Reader, form Form) (values []Value, err error) {
	err = Read(r, form, func(v Value) error {
		values = append(values, v)
		return nil
	})
	return values, err
}

func idsOf(values []Value, err error) (ids []core.ID, _ error) {
	for _, v := range values {
		ids = append(ids, core.ID(v.Number))
	}
	return ids, err
}

func readAll(r io.Reader) ([]core.ID, error) { return idsOf(readValues(r, plainIDs{})) }

func toUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestPastedListsGiveTheSameIDs(t *testing.T) {
	for name, text := range map[string]string{
		"lines":               "<1>\n<2>\n",
		"no last newline":     "<1>\n<2>",
		"CRLF and a BOM":      "\ufeff<1>\r\n\r\n<2>\r\n\x1a",
		"CR":                  "<1>\r<2>\r",
		"two files joined":    "\ufeff<1>\ufeff<2>",
		"spaces":              " \t<1> \u00a0 <2>\u3000\n \n",
		"commas":              "<1>,<2>,",
		"semicolons":          "<1>;;\n;\n<2>;",
		"Chinese punctuation": "<1>，<2>、",
		"full-width digits":   "６６２０８２６３０４５１２０４０９６ <2>",
		"JSON":                `["<1>", <2>]`,
		"SQL":                 "('<1>','<2>');",
		"curly quotes":        "“<1>” ‘<2>’",
		"spreadsheet text":    "=\"<1>\"\n'<2>",
		"zero-width":          "\u200e<1>\u200b\n<2>",
		"padded and signed":   "00<1>\n+<2>",
		"bullets":             "- <1>\n* <2>",
		"comments":            "# from 2025\n#<1> # 17 retries\n#\n<2>",
		"heading":             "\n\"order_id\"\n<1>\n<2>",
		"code fence":          "```csv\nid\n<1>\n<2>\n```\n",
		"separator line":      "sep=;\nid\n<1>\n<2>\n",
		"JSON with comments":  "// 2 ids\n[<1>, // the 1st\n<2>]",
		"mysql":               "+----+\n| id |\n+----+\n| <1> |\n| <2> |\n+----+\n2 rows in set (0.00 sec)\n",
		"wide table":          "+" + strings.Repeat("-", 5000) + "+\n<1>" + strings.Repeat(" ", 5000) + "<2>",
		"psql":                "  id\n------\n <1>\n <2>\n(2 rows)\n",
		"sqlite3 box":         "┌────┐\n│ id │\n├────┤\n│ <1> │\n│ <2> │\n└────┘\n",
		"UTF-16LE":            toUTF16(fill("\ufeff<1>\r\n<2>\r\n"), binary.LittleEndian),
		"UTF-16BE":            toUTF16(fill("\ufeff<1>\r\n<2>\r\n"), binary.BigEndian),
		"redis-cli":           "1) \"<1>\"\n 2) \"<2>\"",
		"numbered list":       "1. <1>\n10. <2>",
	} {
		t.Run(name, func(t *testing.T) {
			ids, err := readAll(iotest.OneByteReader(strings.NewReader(fill(text))))
			require.NoError(t, err)
			require.Equal(t, []core.ID{first, second}, ids)
		})
	}
}

func TestSmallNumbersThatAreClearlyApart(t *testing.T) {
	for text, want := range map[string][]core.ID{
		"": nil, "\n": nil, "7": {7}, "1,2,3": {1, 2, 3}, "1, 234, 567": {1, 234, 567}, "1\n234": {1, 234},
		"(1) (2)": {1, 2}, "1, 2) 3": {1, 2, 3},
		`"1","234"`: {1, 234}, "1234,567": {1234, 567}, strings.Repeat("5,", 40): slices.Repeat([]core.ID{5}, 40),
	} {
		ids, err := readAll(strings.NewReader(text))
		require.NoError(t, err, text)
		require.Equal(t, want, ids, text)
	}
}

func TestBadValuesStopTheListAndNameTheirLine(t *testing.T) {
	for text, cause := range map[string]string{
		"6.6208E+17":                  "rounded",
		"6,6208E+17":                  "rounded",
		"<2>.0":                       "rounded",
		"<2>,00":                      "rounded",
		"1,234,567":                   `"1,234" is ambiguous`,
		`"662,082,630,451,204,096"`:   "thousands separators",
		"662 082 630":                 "thousands separators",
		"662\u202f082":                "thousands separators",
		"1'234'567":                   "thousands separators",
		"12,34,567":                   `"12,34,567" is ambiguous`,
		"1,234.00":                    "thousands separators",
		"1.234.567":                   "thousands separators",
		"9223372036854775808":         "does not fit",
		"0x1f":                        "not a decimal integer",
		"NULL":                        `"NULL"`,
		"id":                          `"id"`,
		"66208263O451204096":          "not a decimal integer",
		"12\x0034":                    "U+0000",
		"\xff\xfd":                    "not a decimal integer",
		strings.Repeat("9", 1000_000): "too long",
	} {
		ids, err := readAll(strings.NewReader(fill("<1>\r\n\r\n" + text + "\n<2>")))
		require.ErrorContains(t, err, "line 3: ")
		require.ErrorContains(t, err, cause)
		require.Equal(t, []core.ID{first}, ids, cause)
	}
}

func TestOnlyAColumnNameIsSkipped(t *testing.T) {
	for text, cause := range map[string]string{
		"id,quantity\n<1>,5":  "one column",
		"Report 2025\n<1>":    "one column",
		"NULL\n<1>":           `"NULL"`,
		"ORD-0042\n<1>":       `"ORD-0042"`,
		"id\ninf\n<1>":        `"inf"`,
		"hello\n":             "no ids",
		"\xff\xfe1\x002\x003": "not a decimal integer",
		"1\x002\x00":          "byte order mark",
	} {
		ids, err := readAll(strings.NewReader(fill(text)))
		require.ErrorContains(t, err, cause)
		require.Empty(t, ids)
	}
}

func TestArguments(t *testing.T) {
	ids, err := idsOf(Parse([]string{fill(`"<1>",`), fill("<2>\r")}, plainIDs{}))
	require.NoError(t, err)
	require.Equal(t, []core.ID{first, second}, ids)

	for cause, args := range map[string][]string{"ambiguous": {"662", "082"}, "no id": {"", ","}, `"id"`: {"id", "5"}} {
		_, err := Parse(args, plainIDs{})
		require.ErrorContains(t, err, cause)
	}
}

// endless repeats its text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[e.read%len(e.text)]
		e.read++
	}
	return len(p), nil
}

func TestReadsOnlyALittleAhead(t *testing.T) {
	enough := errors.New("enough")
	for _, text := range []string{fill("<1>\n"), fill("<1>,"), "5,"} {
		in, seen := &endless{text: text}, 0
		require.ErrorIs(t, Read(in, plainIDs{}, func(Value) error {
			if seen++; seen == 20_000 {
				return enough
			}
			return nil
		}), enough)
		require.Less(t, in.read-seen*len(text), 16384)
	}
	in := &endless{text: "7"}
	_, err := readAll(in)
	require.ErrorContains(t, err, "too long")
	require.Less(t, in.read, 16384)
}

func TestAFailedReadIsNotTheEndOfAnID(t *testing.T) {
	ids, err := readAll(io.MultiReader(strings.NewReader(fill("<1>\n8903")), iotest.ErrReader(io.ErrClosedPipe)))
	require.ErrorIs(t, err, io.ErrClosedPipe)
	require.Equal(t, []core.ID{first}, ids)
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"<1>,<2>", "id\n1,234", "\xff\xfe1\x00", "# 5\n(2 rows)", "6,6E+17", "=\"7\"\r"} {
		f.Add([]byte(fill(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		ids, err := readAll(bytes.NewReader(data))
		again, againErr := readAll(iotest.OneByteReader(bytes.NewReader(data)))
		require.Equal(t, ids, again)
		require.Equal(t, err == nil, againErr == nil)

		// Whatever the lines between them hold, these two are never lost in silence.
		ids, err = readAll(strings.NewReader(fill("<1>\n") + string(data) + fill("\n<2>")))
		require.Equal(t, first, ids[0])
		if err == nil {
			require.Equal(t, second, ids[len(ids)-1])
		}
	})
}
