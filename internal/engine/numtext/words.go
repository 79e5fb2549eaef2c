package numtext

import (
	"bytes"
	"strings"
)

// offensive is spelt with the letters of lookAlikes, so it has "i" for "l" too.
var offensive = bytes.Fields([]byte(`anai anus ass bitch boob cock coon crap cum cunt dick dyke fag fck fuck fuk
	jizz kike kkk nazi nigg penis piss porn puss rape sex shit siut spic tits twat wank whore`))

// lookAlikes has, for each character of alphanumeric, the letter that a reader may see in it.
const lookAlikes = "oi2eas6tb9" + "abcdefghijkimnopqrstuuwxyz" + "abcdefghijkimnopqrstuuwxyz"

// Offends tells whether n, in base 32 or 62, holds a word that nobody should have to read out.
func (f *Format) Offends(n int64) bool {
	if f.spec.Base == 0 {
		return false
	}
	var room [textRoom]byte
	code := f.digits.append(room[:0], n)
	for i, c := range code {
		code[i] = lookAlikes[strings.IndexByte(alphanumeric, c)]
	}
	for _, word := range offensive {
		if bytes.Contains(code, word) {
			return true
		}
	}
	return false
}
