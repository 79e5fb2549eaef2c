package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// Params is the arguments of a statement that is being amended. In the statement's parts, a marker stands for each
// argument and says which one it is. So a part can be moved, copied or dropped as a plain string.
type Params struct {
	Args []any
	// Numbered is set where placeholders are written $1, $2, and so on.
	Numbered bool
}

// fence surrounds the index in a marker. No database accepts it in SQL.
const fence = "\x00"

func marker(index int) string { return fence + strconv.Itoa(index) + fence }

// Bind adds an argument, and returns its marker.
func (p *Params) Bind(value any) string {
	p.Args = append(p.Args, value)
	return marker(len(p.Args) - 1)
}

// Constant returns the value of an expression that is NULL or one argument.
func (p *Params) Constant(expression string) (value any, ok bool) {
	if strings.EqualFold(expression, "NULL") {
		return nil, true
	}
	index, err := strconv.Atoi(strings.Trim(expression, fence))
	if err != nil || !strings.HasPrefix(expression, fence) {
		return nil, false
	}
	return p.Args[index], true
}

// Render returns text with a placeholder for each marker, and the arguments in their order.
func (p *Params) Render(text string) (query string, args []any) { return p.renderAfter("", nil, text) }

// renderAfter is Render for a text that follows head, whose own placeholders take headArgs.
func (p *Params) renderAfter(head string, headArgs []any, text string) (string, []any) {
	var query strings.Builder
	query.WriteString(head)
	args := append([]any{}, headArgs...)
	for i, part := range strings.Split(text, fence) {
		if i%2 == 0 {
			query.WriteString(part)
			continue
		}
		index, _ := strconv.Atoi(part) // marker wrote it
		if args = append(args, p.Args[index]); p.Numbered {
			query.WriteString("$" + strconv.Itoa(len(args)))
		} else {
			query.WriteByte('?')
		}
	}
	return query.String(), args
}

// newParams shares args until an argument is added. ent quotes a table with " only where placeholders have numbers.
func newParams(table string, args []any) Params {
	return Params{Args: slices.Clip(args), Numbered: strings.HasPrefix(table, `"`)}
}

// mark replaces the placeholders of text by markers, and takes its comments out. The placeholders before text have
// used the first arguments. It reports false unless text takes exactly the others.
func (p *Params) mark(text string, used int) (marked, comments string, ok bool) {
	var out strings.Builder
	for i := 0; i < len(text); {
		length := 1
		switch c, comment := text[i], commentLength(text[i:]); {
		case comment > 0:
			length = comment
			comments += " " + text[i:i+length]
		case c == '\'' || c == '"' || c == '`':
			length = closingQuote(text, i) + 1 - i
			out.WriteString(text[i : i+length])
		case c == '?' && !p.Numbered:
			out.WriteString(marker(used))
			used++
		case c == '$' && p.Numbered:
			length = len(text[i:]) - len(strings.TrimLeft(text[i+1:], "0123456789"))
			number, err := strconv.Atoi(text[i+1 : i+length])
			if err != nil || number == 0 {
				return "", "", false
			}
			out.WriteString(marker(number - 1))
			used = max(used, number)
		default:
			out.WriteByte(c)
		}
		i += length
	}
	return strings.TrimRight(out.String(), " \t\r\n;"), comments, used == len(p.Args) && !strings.Contains(text, fence)
}
