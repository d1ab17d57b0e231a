// Package sanitize prepares whatever leaves the server: it masks secrets, by
// schema and by look, makes invisible characters visible, and bounds text.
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
	// frayed is the end of that stretch, where the cut may have spoilt a look.
	frayed = 2 << 10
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
	if len(s) <= limit && isPlain(s) {
		return s
	}
	unseen := 0
	if len(s)-lookahead > limit {
		masked := mask(s[:limit+lookahead])
		safe := max(0, len(masked)-frayed)
		s, unseen = masked[:safe], utf8.RuneCountInString(masked[safe:])+utf8.RuneCountInString(s[limit+lookahead:])
		//guard:mask-look s = mask(s); =>
	} else if s = mask(s); len(s) <= limit && !strings.ContainsFunc(s, invisible) {
		return s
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

// alphabets has a bit for each set of characters in which no look of a secret, and no
// path, can be written.
var alphabets = func() (bits [256]uint8) {
	for i, alphabet := range []string{
		"abcdefghijklmnopqrstuvwxyz0123456789_-.", // names of members, objects and hosts
		"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_",   // XC's constants, such as CONTEXT_BODY
		"0123456789TZ:.+-",                        // times
	} {
		for _, c := range []byte(alphabet) {
			bits[c] |= 1 << i
		}
	}
	return bits
}()

// isPlain reports whether s keeps to one of the alphabets, as most of a result does.
func isPlain[S string | []byte](s S) bool {
	shared := ^uint8(0)
	for i := range len(s) {
		shared &= alphabets[s[i]]
	}
	return shared != 0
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
