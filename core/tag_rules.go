package core

import (
	"errors"
	"fmt"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// checkCombination refuses options that are each valid, but cannot work together.
func (t Tag) checkCombination() error {
	c, err := t.format()
	if err != nil {
		return err
	}
	// A number with no format of its own may lend its date to a text, which only its model can tell.
	mayHaveText := t.Strategy != StrategySnowflake && t.Pattern == "" && t.Prefix == "" && t.Width == 0 && t.Base == 0
	dated := c.Resets() || c.ShowsDate() || mayHaveText
	switch {
	case t.Strategy == StrategyText && t.Of == "":
		return errors.New("text needs of=FIELD, the integer number that it shows")
	case t.Strategy != StrategyText && t.PatternFrom != "":
		return errors.New("only a text can take its format from the row, since a stored number has to be read back; " +
			`make this field an integer, and add a string field with the tag "text,of=FIELD,format=@` + t.PatternFrom + `"`)
	case (t.Pattern != "" || t.PatternFrom != "") && t.Prefix != "":
		return errors.New("format and prefix cannot be combined; write the prefix at the start of the format")
	case (t.Fiscal != 0 || t.FiscalFrom != "" && t.ResetFrom == "") && t.Reset != PeriodYear:
		return errors.New("fiscal needs reset=year")
	case t.At != "" && !dated:
		return errors.New("at has no effect without reset or a date in the format")
	case (t.Zone != "" || t.ZoneFrom != "") && !dated:
		return errors.New("zone has no effect without reset or a date in the format")
	case t.Scramble != 0 && t.Shards != 0:
		return errors.New("scramble and shard cannot be combined: scrambling would move an id out of its shard")
	case t.Scramble != 0 && t.Start > numtext.Pow10(t.Scramble-1):
		return fmt.Errorf("scramble=%d gives numbers from %d on, so it cannot keep above start=%d",
			t.Scramble, numtext.Pow10(t.Scramble-1), t.Start)
	case t.Scramble != 0 && numtext.Pow10(t.Scramble)-1 > c.Limit():
		return fmt.Errorf("scramble=%d does not fit width=%d, which this format cannot outgrow", t.Scramble, c.Width())
	case t.Start > c.Limit():
		return fmt.Errorf("start=%d does not fit width=%d, which this format cannot outgrow", t.Start, c.Width())
	case t.Strategy == StrategyGapless && t.Start > MaxGapless:
		return fmt.Errorf("start=%d is above the highest gapless number, %d", t.Start, MaxGapless)
	}
	return nil
}

// check holds a Tag that was built in code to the rules of [ParseTag]. Biz and
// Prefix are exempt from its syntax: a table's name, for one, may have a comma.
func (t Tag) check() error {
	plain := t
	if plain.Biz != "" {
		plain.Biz = "biz"
	}
	if plain.Prefix != "" {
		plain.Prefix = "prefix"
	}
	parsed, err := parseTag(plain.String())
	switch {
	case err != nil:
	case t.Strategy == StrategyNone:
		err = errors.New("it has no strategy")
	case t.Strategy == StrategyText:
		err = errors.New("a text has no numbers of its own; use the tag of the field that it shows")
	case parsed != plain:
		err = errors.New("a value has a comma, a semicolon, stray spaces or the wrong letter case")
	case t.Strategy != StrategySnowflake && t.Biz == "":
		err = errors.New("it needs biz=NAME, since there is no table to name the counter after")
	default:
		return nil
	}
	return fmt.Errorf("%w %q: %w", ErrInvalidTag, t, err)
}
