package idlist

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
)

// newRuneReader reads UTF-8, or the UTF-16 that PowerShell and Excel write.
// Without a byte order mark, UTF-16 shows by the NUL in its first character.
func newRuneReader(r io.Reader) (io.RuneReader, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(2)
	switch {
	case errors.Is(err, io.EOF):
		return bufio.NewReader(io.LimitReader(in, int64(len(head)))), nil // a terminal reports its end only once
	case err != nil:
		return nil, err
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return &utf16Reader{in: in, order: binary.LittleEndian}, nil
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		return &utf16Reader{in: in, order: binary.BigEndian}, nil
	}
	return in, nil
}

type utf16Reader struct {
	in    io.Reader
	order binary.ByteOrder
	unit  [2]byte
}

// ReadRune gives U+FFFD for half of a surrogate pair; no digit or separator needs one.
func (u *utf16Reader) ReadRune() (rune, int, error) {
	if _, err := io.ReadFull(u.in, u.unit[:]); errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, 0, errors.New("the UTF-16 input ends in the middle of a character")
	} else if err != nil {
		return 0, 0, err
	}
	r := rune(u.order.Uint16(u.unit[:]))
	if utf16.IsSurrogate(r) {
		r = '\ufffd'
	}
	return r, len(u.unit), nil
}
