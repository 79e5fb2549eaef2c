package main

import (
	"context"
	"io"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
	"github.com/idgen/idgen/cmd/idgen/internal/idlist"
	"github.com/idgen/idgen/core"
)

const layoutUsage = "the snowflakes' `layout`: default, twitter, baidu, javascript, " +
	"or settings such as bits=41/10/12,tick=1ms,epoch=2015-01-01"

// structTag finds the tag in what was copied from a struct.
var structTag = regexp.MustCompile(`idgen:"([^"]*)"`)

type decodeFlags struct {
	databaseFlags
	layout, tag string
	reverse     bool
}

func (a *app) decodeCommand() *cobra.Command {
	var f decodeFlags
	cmd := &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Show the parts of snowflakes, or the number in a field's text",
		Long: `Show the time (in UTC), data centre, worker and sequence of snowflakes.

With no ids, or "-", it reads standard input as it arrives. Ids may be quoted, and
separated by lines, spaces or commas. It stops at the first value that is not an id.

With --tag it reads the values of a field that has that tag, such as SO-2027-000123.
Only a scrambled number needs the database, from --dsn or ` + dsnVariable + `, for its key.`,
		Example: `  idgen decode 662082630451204096
  idgen decode --layout twitter 890399407000784896
  idgen decode --layout epoch=2015-01-01 175928847299117063
  idgen decode --reverse --json < ids.txt
  idgen decode --tag 'snowflake,prefix=evt_,base=32' evt_JC1GMM000400
  idgen decode --tag 'segment,biz=public,scramble=10' --dsn shop.db 7304918265`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.decode(cmd, &f, args) },
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.layout, "layout", "default", layoutUsage)
	cmd.Flags().BoolVar(&f.reverse, "reverse", false, "the ids are reverse snowflakes")
	cmd.Flags().StringVar(&f.tag, "tag", "", "the idgen `tag` of the field that the values come from")
	return cmd
}

func (a *app) decode(cmd *cobra.Command, f *decodeFlags, args []string) error {
	layout, err := core.ParseLayout(f.layout)
	if err != nil {
		return err
	}
	var tag core.Tag
	if cmd.Flags().Changed("tag") {
		if tag, err = parseTag(f.tag); err != nil {
			return err
		}
	}
	if tag.Strategy == core.StrategyNone || tag.Strategy == core.StrategySnowflake {
		d := snowflakeDecoder{out: a.out, layout: layout, tag: tag, reverse: f.reverse || tag.Reverse}
		return a.eachValue(args, tag, d.print)
	}

	d := numberDecoder{out: a.out, tag: tag}
	decode := func() error { return a.eachValue(args, tag, d.print) }
	switch {
	case cmd.Flags().Changed("layout") || f.reverse:
		return usageError(cmd, "--layout and --reverse are for snowflakes, and this tag is for a counter")
	case !needsKey(tag):
		return decode()
	case tag.Biz == "":
		return usageError(cmd, "a scrambled number's key is stored under its counter's name; add biz=NAME to the tag")
	}
	f.noCreate = true
	return a.withDatabase(cmd, &f.databaseFlags, dsn.Read, func(_ context.Context, db *database) error {
		return d.withKey(db.untilSignal, db, decode)
	})
}

func parseTag(text string) (core.Tag, error) {
	if match := structTag.FindStringSubmatch(text); match != nil {
		text = match[1]
	}
	return core.ParseTag(unquote(text))
}

// eachValue visits the values in args, or else in standard input.
func (a *app) eachValue(args []string, tag core.Tag, visit func(idlist.Value) error) error {
	form := idlist.FormOf(tag)
	if len(args) == 0 || len(args) == 1 && args[0] == "-" {
		return idlist.Read(flushingReader{a.stdin, a.out}, form, visit)
	}
	values, err := idlist.Parse(args, form)
	for i := 0; err == nil && i < len(values); i++ {
		err = visit(values[i])
	}
	return err
}

// flushingReader shows the results so far before it waits for more input.
type flushingReader struct {
	in  io.Reader
	out *output
}

func (f flushingReader) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}
