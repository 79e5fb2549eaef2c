package main

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecodeKnownIDs(t *testing.T) {
	for line, want := range map[string]string{
		"662082630451204096": `{"id":"662082630451204096","time":"2025-01-01T00:00:00.000Z",
			"datacenter":0,"worker":1,"worker_id":1,"sequence":0}`,
		"--reverse 8561289406399389695": `{"id":"8561289406399389695","time":"2025-01-01T00:00:00.000Z",
			"datacenter":0,"worker":1,"worker_id":1,"sequence":0}`,
		"--layout Twitter 890399407000784896": `{"id":"890399407000784896","time":"2017-07-27T02:32:16.107Z",
			"datacenter":0,"worker":1,"worker_id":1,"sequence":0}`,
		"--layout epoch=2015-01-01 175928847299117063": `{"id":"175928847299117063","time":"2016-04-30T11:18:25.796Z",
			"datacenter":1,"worker":0,"worker_id":32,"sequence":7}`,
		"--layout bits=29/21/13,tick=1s,epoch=1474300800s 180363646902239241": `{"id":"180363646902239241",
			"time":"2017-01-19T04:15:46.000Z","datacenter":0,"worker":4,"worker_id":4,"sequence":9}`,
	} {
		require.JSONEq(t, want, shell{}.ok(t, strings.Fields("decode --json "+line)...))
	}
}

func TestDecodeTable(t *testing.T) {
	const want = `ID                   TIME                      DATACENTER  WORKER   SEQUENCE
662082630451204096   2025-01-01T00:00:00.000Z  0           1        0
662082630451335175   2025-01-01T00:00:00.000Z  1           1        7
`
	require.Equal(t, want, shell{}.ok(t, "decode", "662082630451204096,", "662082630451335175"))
	pasted := shell{stdin: "\ufeff\"662082630451204096\",\r\n\r\n 662082630451335175"}
	require.Equal(t, want, pasted.ok(t, "decode"))
	require.Equal(t, want, pasted.ok(t, "decode", "-"))
	require.Empty(t, shell{}.ok(t, "decode"))
}

func TestDecodeErrors(t *testing.T) {
	shell{}.fails(t, "rounded away", "decode", "6.6208E+17")
	shell{}.fails(t, "thousands separators", "decode", "1,234,567")
	shell{}.fails(t, "-5 is outside", "decode", "--reverse", "--", "-5")
	shell{}.fails(t, "662082630451204096 is outside", "decode", "--layout", "js", "--reverse", "662082630451204096")

	r := shell{stdin: "662082630451204096\n6.6208E+17\n662082630451204097\n"}.run(t, "decode", "--json")
	require.Equal(t, 1, r.status)
	require.Contains(t, r.stderr, `line 2: invalid id "6.6208E+17"`)
	require.EqualValues(t, 662082630451204096, fromJSON[decoded](t, r.stdout).ID)
}

func TestDecodeAnswersEachLineBeforeTheNextArrives(t *testing.T) {
	stdin, typing := io.Pipe()
	screen, stdout := io.Pipe()
	status := make(chan int)
	go func() {
		status <- run(t.Context(), []string{"decode", "--json"}, process{stdin: stdin, stdout: stdout, stderr: stdout})
	}()
	lines := bufio.NewScanner(screen)
	for _, id := range []string{"662082630451204096", "7"} {
		_, err := io.WriteString(typing, id+"\n")
		require.NoError(t, err)
		require.True(t, lines.Scan())
		require.Equal(t, id, fromJSON[decoded](t, lines.Text()).ID.String())
	}
	require.NoError(t, typing.Close())
	require.Zero(t, <-status)
}
