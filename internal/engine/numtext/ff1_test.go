package numtext

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const nistKey = "2B7E151628AED2A6ABF7158809CF4F3C"

func fromHex(t *testing.T, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(text)
	require.NoError(t, err)
	return data
}

func aesOf(t *testing.T, key string) cipher.Block {
	t.Helper()
	block, err := aes.NewCipher(fromHex(t, key))
	require.NoError(t, err)
	return block
}

func TestFF1GivesNISTsSamples(t *testing.T) {
	for tweak, want := range map[string]uint64{"": 2433477484, "39383736353433323130": 6124200773} {
		f := NewFF1(aesOf(t, nistKey), 10, fromHex(t, tweak))
		assert.Equal(t, want, f.Encrypt(123456789))
		assert.EqualValues(t, 123456789, f.Decrypt(want))
	}
}

// plainFF1 follows the standard's steps with no shortcut, since its samples have only 10 digits.
func plainFF1(block cipher.Block, digits int, tweak []byte, x uint64) uint64 {
	u, v := digits/2, digits-digits/2
	a, b := new(big.Int).DivMod(new(big.Int).SetUint64(x), big.NewInt(Pow10(v)), new(big.Int))
	halfBytes := (big.NewInt(Pow10(v)).BitLen() + 7) / 8
	for round := range 10 {
		message := []byte{1, 2, 1, 0, 0, 10, 10, byte(u), 0, 0, 0, byte(digits), 0, 0, 0, byte(len(tweak))}
		message = append(message, tweak...)
		message = append(message, make([]byte, (-len(tweak)-halfBytes-1)&15)...)
		message = append(append(message, byte(round)), b.FillBytes(make([]byte, halfBytes))...)
		cipher.NewCBCEncrypter(block, make([]byte, 16)).CryptBlocks(message, message)
		y := new(big.Int).SetBytes(message[len(message)-16:][:4*((halfBytes+3)/4)+4])
		a, b = b, y.Mod(y.Add(y, a), big.NewInt(Pow10([]int{u, v}[round%2])))
	}
	return a.Uint64()*uint64(Pow10(v)) + b.Uint64()
}

func TestFF1AtEveryLength(t *testing.T) {
	block := aesOf(t, nistKey)
	rapid.Check(t, func(t *rapid.T) {
		tweak := rapid.SliceOfN(rapid.Byte(), 0, maxFF1Tweak).Draw(t, "tweak")
		for digits := 7; digits <= 18; digits++ {
			f, x := NewFF1(block, digits, tweak), rapid.Uint64Range(0, uint64(Pow10(digits)-1)).Draw(t, "x")
			require.Equal(t, plainFF1(block, digits, tweak, x), f.Encrypt(x))
			require.Equal(t, x, f.Decrypt(f.Encrypt(x)))
		}
	})
}
