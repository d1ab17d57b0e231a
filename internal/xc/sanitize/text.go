// Package sanitize prepares whatever leaves the server: it masks secrets, by
// where they stand in an object and by patterns in text. It also makes invisible characters
// visible, and bounds text.
//
// A credential is a value that proves who someone is. A token is a part of a path that may
// let its holder in or name a person. Both become "[masked]".
//
// It is for output only. Masking an object that is to be sent
// would overwrite its secrets.
package sanitize

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxText is the most bytes that any one string of a result may have.
const MaxText = 2000

const (
	// lookahead is how far past its limit a string is searched for secrets, so that
	// megabytes from a caller cost no more time than this.
	lookahead = 16 << 10
	// unsafeTail is how much is dropped from the end of what was searched. A secret that
	// is cut off there would not match its pattern.
	unsafeTail = 2 << 10
)

// Text masks the secrets in s, makes its invisible characters visible and cuts
// it to about limit bytes, saying so.
func Text(s string, limit int) string { return clean(s, limit, Secrets) }

// Prose is [Text] for a string that may hold a web address or a request's path, whose
// tokens it masks too.
func Prose(s string, limit int) string {
	//guard:mask-path Paths(Secrets(s)) => Secrets(s)
	return clean(s, limit, func(s string) string { return Paths(Secrets(s)) })
}

func clean(s string, limit int, mask func(string) string) string {
	searched := s
	if len(s)-lookahead > limit {
		searched = s[:limit+lookahead]
	}
	unseen := utf8.RuneCountInString(s[len(searched):])
	//guard:mask-look mask(searched) => searched
	s = mask(searched)
	if unseen > 0 {
		safe := max(0, len(s)-unsafeTail)
		unseen += utf8.RuneCountInString(s[safe:])
		s = s[:safe]
	}
	if unseen == 0 && len(s) <= limit && !strings.ContainsFunc(s, invisible) {
		return s // most text, of which a copy would double a record's memory
	}
	var b strings.Builder
	for i, r := range s {
		if b.Len() >= limit {
			unseen += utf8.RuneCountInString(s[i:])
			break
		}
		//guard:invisible if invisible(r) => if false
		if invisible(r) {
			fmt.Fprintf(&b, "<%U>", r)
		} else {
			b.WriteRune(r)
		}
	}
	if unseen > 0 {
		fmt.Fprintf(&b, "...[%d more characters]", unseen)
	}
	return b.String()
}

// invisible covers what can carry instructions that the model reads and the
// person does not see: controls, format and tag characters, unusual spaces,
// variation selectors and blank fillers.
func invisible(r rune) bool {
	const brailleBlank = '\u2800'
	if r < utf8.RuneSelf {
		return !unicode.IsPrint(r)
	}
	return !unicode.IsPrint(r) || r == brailleBlank || r == utf8.RuneError ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
