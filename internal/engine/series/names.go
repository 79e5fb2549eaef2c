package series

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// The names of scoped counters are part of the storage format: with another
// name, a scope would start again from its first number.
const (
	// maxCounterName is the width of id_segment's column.
	maxCounterName = 64
	// counterDigestSize is how many bytes of its SHA-256 stand for a longer name.
	counterDigestSize = 20
)

// scopedCounterName returns "biz,period,value,value", such as "invoice,2027,42"
// or, with no period, "ticket,,42". A tag's biz cannot have a comma, so this is
// no plain counter's name. It has no capital, accent or space for a collation to
// ignore. If it is too long, its start is followed by ",#" and a digest of the whole.
func scopedCounterName(biz string, calendar numtext.Calendar, row Row) string {
	var room [2 * maxCounterName]byte
	name := append(appendEscaped(room[:0], biz), ',')
	name = calendar.AppendPeriod(name, row.At)
	for _, value := range row.Per {
		name = append(name, ',')
		if value.Null {
			name = append(name, '~')
		} else {
			name = appendEscaped(name, value.Text)
		}
	}
	if len(name) > maxCounterName {
		digest := sha256.Sum256(name)
		name = append(name[:maxCounterName-len(",#")-2*counterDigestSize], ",#"...)
		name = hex.AppendEncode(name, digest[:counterDigestSize])
	}
	return string(name)
}

// appendEscaped writes "A" as "^a", and a byte that is no letter, digit, "-", "." or "_" as "%" and its hex.
func appendEscaped(name []byte, text string) []byte {
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '.', c == '_':
			name = append(name, c)
		case 'A' <= c && c <= 'Z':
			name = append(name, '^', c+'a'-'A')
		default:
			name = hex.AppendEncode(append(name, '%'), []byte{c})
		}
	}
	return name
}
