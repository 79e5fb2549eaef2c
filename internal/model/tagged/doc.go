// Package tagged knows what an idgen tag means for a field of a model: which types suit it, which other fields it
// reads, and how a number becomes the field's value and back.
//
// It does no I/O, and knows neither ORM. It imports core and the packages below it, and the column types of sqldialect.
package tagged
