// Package enthook declares the ids and numbers of ent entities.
//
// A schema takes a mixin, [Segment] or [Snowflake], a field such as [GaplessField], or has a field with an idgen
// struct tag. The extension in package entcgen then generates a client that fills them:
//
//	entc.Generate("./schema", &gen.Config{}, entc.Extensions(entcgen.Extension{}))
//
// That client needs no set-up. Its option IDConfig takes a [Config], and its Close closes the generator.
//
// Hooks see ids before next.Mutate. A value that depends on its row is drawn at the INSERT, and hooks see it
// afterwards.
package enthook
