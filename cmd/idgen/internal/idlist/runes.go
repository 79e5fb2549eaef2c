package idlist

import (
	"bufio"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
)

// newRuneReader reads UTF-8, or the UTF-16 that PowerShell and Excel write, which
// starts with a byte order mark or with a character that has a NUL in it.
func newRuneReader(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(2)
	order := unicode.LittleEndian
	switch {
	case errors.Is(err, io.EOF):
		return bufio.NewReader(io.LimitReader(in, int64(len(head)))), nil // a terminal reports its end only once
	case err != nil:
		return nil, err
	case head[0] == 0 || string(head) == "\xfe\xff":
		order = unicode.BigEndian
	case head[1] != 0 && string(head) != "\xff\xfe":
		return in, nil
	}
	return bufio.NewReader(unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(in)), nil
}
