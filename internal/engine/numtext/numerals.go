package numtext

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// crockford leaves out I, L and O, which look like digits, and U.
	crockford    = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	alphanumeric = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// numerals is a way to write a bare number: a base, and a width to pad to with zeros.
type numerals struct {
	alphabet string
	width    int
}

func numeralsOf(base, width int) numerals {
	switch base {
	case 32:
		return numerals{crockford, width}
	case 62:
		return numerals{alphanumeric, width}
	}
	return numerals{alphanumeric[:10], width}
}

func (s numerals) base() int64 { return int64(len(s.alphabet)) }

func (s numerals) append(text []byte, n int64) []byte {
	var room [20]byte
	var digits []byte
	if s.base() == 10 {
		digits = strconv.AppendInt(room[:0], n, 10)
	} else {
		at, base := len(room), uint64(s.base())
		for rest := uint64(n); rest > 0 || at == len(room); rest /= base {
			at--
			room[at] = s.alphabet[rest%base]
		}
		digits = room[at:]
	}
	for range s.width - len(digits) {
		text = append(text, '0')
	}
	return append(text, digits...)
}

func (s numerals) parse(digits string) (n int64, err error) {
	if digits == "" {
		return 0, errors.New("it has no number")
	}
	for _, r := range digits {
		digit := s.value(r)
		if digit < 0 {
			return 0, fmt.Errorf("%q is not a digit in base %d", r, s.base())
		}
		// The division is slow, and a number below the first bound cannot overflow in any base.
		if n >= math.MaxInt64/64 && n > (math.MaxInt64-digit)/s.base() {
			return 0, errors.New("its number is too large")
		}
		n = n*s.base() + digit
	}
	return n, nil
}

// value returns -1 if r is no digit.
func (s numerals) value(r rune) int64 {
	if '0' <= r && r <= '9' {
		return int64(r - '0')
	}
	if s.base() == 32 {
		if 'a' <= r && r <= 'z' {
			r -= 'a' - 'A'
		}
		switch r {
		case 'O':
			r = '0'
		case 'I', 'L':
			r = '1'
		}
	}
	return int64(strings.IndexRune(s.alphabet, r))
}

// separates tells whether r, in either case, cannot be taken for a part of a number.
func (s numerals) separates(r rune) bool {
	return !unicode.IsDigit(r) && (s.base() == 10 || !unicode.IsLetter(r))
}

// highestInWidth is the highest number that needs no more digits than the width.
func (s numerals) highestInWidth() int64 {
	n, err := s.parse(strings.Repeat(s.alphabet[s.base()-1:], s.width))
	if err != nil {
		return math.MaxInt64
	}
	return n
}

// luhnDigit returns the character that, put after the digits in text, makes them pass the Luhn check.
func luhnDigit(text []byte) byte {
	doubled := [10]int{0, 2, 4, 6, 8, 1, 3, 5, 7, 9} // the sum of the digits of twice the index
	sum, double := 0, true
	for _, c := range slices.Backward(text) {
		if !isDigit(c) {
			continue
		}
		digit := int(c - '0')
		if double {
			digit = doubled[digit]
		}
		sum, double = sum+digit, !double
	}
	return byte('0' + (10-sum%10)%10)
}

func checkDigit(n int64) byte {
	var room [20]byte
	return luhnDigit(strconv.AppendInt(room[:0], n, 10))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
