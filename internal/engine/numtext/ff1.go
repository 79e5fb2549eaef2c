package numtext

import (
	"crypto/cipher"
	"encoding/binary"
	"math/bits"
	"sync"
)

const (
	ff1Rounds = 10
	// maxFF1Tweak leaves room in one AES block for the round's number and half of 18 digits.
	maxFF1Tweak = 11
)

// FF1 is the cipher FF1 of NIST SP 800-38G, for up to 18 decimal digits: a keyed
// permutation of the numbers below 10^digits. At these sizes each half fits a
// machine word, and each round is one AES block.
type FF1 struct {
	aes    cipher.Block
	digits int
	// moduli are 10^u and 10^v, for the u digits of the left half and the v of the right.
	moduli [2]uint64
	// roundShift is where the round's number goes in the block: just above the half.
	roundShift int
	// high and low are the standard's block Q with only the tweak in it, xor the cipher of its block P.
	high, low uint64
}

// aesBlocks saves an allocation for each number: what is passed to a cipher.Block escapes.
var aesBlocks = sync.Pool{New: func() any { return new([16]byte) }}

// NewFF1 takes a tweak of at most maxFF1Tweak bytes.
func NewFF1(aes cipher.Block, digits int, tweak []byte) *FF1 {
	u := digits / 2
	f := &FF1{aes: aes, digits: digits, moduli: [2]uint64{uint64(Pow10(u)), uint64(Pow10(digits - u))}}
	f.roundShift = (bits.Len64(f.moduli[1]-1) + 7) / 8 * 8

	const radix = 10
	block := []byte{1, 2, 1, 0, 0, radix, ff1Rounds, byte(u), 0, 0, 0, byte(digits), 0, 0, 0, byte(len(tweak))}
	aes.Encrypt(block, block)
	for i, b := range tweak {
		block[i] ^= b
	}
	f.high, f.low = binary.BigEndian.Uint64(block), binary.BigEndian.Uint64(block[8:])
	return f
}

// WithTweak returns the cipher with the same key and another tweak.
func (f *FF1) WithTweak(tweak []byte) *FF1 { return NewFF1(f.aes, f.digits, tweak) }

// Encrypt returns the number that stands for n.
func (f *FF1) Encrypt(n uint64) uint64 {
	block, _ := aesBlocks.Get().(*[16]byte)
	defer aesBlocks.Put(block)
	a, b := n/f.moduli[1], n%f.moduli[1]
	for round := range uint64(ff1Rounds) {
		modulus := f.moduli[round%2]
		sum := a + f.mix(block, round, b)%modulus
		a, b = b, min(sum, sum-modulus) // sum modulo modulus: below it, the difference wraps around
	}
	return a*f.moduli[1] + b
}

// Decrypt undoes Encrypt.
func (f *FF1) Decrypt(n uint64) uint64 {
	block, _ := aesBlocks.Get().(*[16]byte)
	defer aesBlocks.Put(block)
	a, b := n/f.moduli[1], n%f.moduli[1]
	for i := range uint64(ff1Rounds) {
		round := ff1Rounds - 1 - i
		modulus := f.moduli[round%2]
		a, b = (b+modulus-f.mix(block, round, a)%modulus)%modulus, a
	}
	return a*f.moduli[1] + b
}

// mix is the round function, whose result the standard calls y.
func (f *FF1) mix(block *[16]byte, round, half uint64) uint64 {
	binary.BigEndian.PutUint64(block[:8], f.high)
	binary.BigEndian.PutUint64(block[8:], f.low^round<<f.roundShift^half)
	f.aes.Encrypt(block[:], block[:])
	return binary.BigEndian.Uint64(block[:8])
}

// Pow10 returns 10 to the power of exponent, which is 0 to 18.
func Pow10(exponent int) int64 {
	n := int64(1)
	for range exponent {
		n *= 10
	}
	return n
}
