package sanitize

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// A SegmentKind says what a segment of a path stands for.
type SegmentKind int

const (
	// Literal is a part of the site's own layout, such as "orders" or "v2".
	Literal SegmentKind = iota
	// ID names one of many things, and may be shown: "1042", "LS4PSXUNUM".
	ID
	// Token may let its holder in or name a person, so it is never shown or copied:
	// a long random string, a UUID, a card number, an e-mail address, or a segment
	// that carries a parameter, such as "cart;jsessionid=Z".
	Token
)

// A Segment is what stands between two slashes.
type Segment struct {
	Text string
	Kind SegmentKind
}

// tokenLinkWords are in the paths of the links that sites send with a token, as for a password reset.
var tokenLinkWords = []string{"reset", "verif", "confirm", "activat", "invit", "unsubscribe", "magic", "recover"}

var (
	announcesToken = regexp.MustCompile(`(?i)` + strings.Join(tokenLinkWords, "|"))
	email          = regexp.MustCompile(`[\w.+-]@[\w-]+\.[a-zA-Z]{2}`)
	longWord       = regexp.MustCompile(`[a-z]{16}|[A-Z]{16}`)
	// parameter finds where a segment's first value starts, however it is encoded.
	parameter = regexp.MustCompile(`(?i)=|%(?:25)*3d`)
)

// Segments splits a path at every slash, and says what each part stands for.
// Joining their texts with slashes gives the path back.
func Segments(path string) []Segment {
	var segments []Segment
	previous := ""
	for text := range strings.SplitSeq(path, "/") {
		segments = append(segments, Segment{text, kindOf(text, previous)})
		previous = text
	}
	return segments
}

func kindOf(segment, previous string) SegmentKind {
	const shortestCode = 6
	plain := unescape(segment)
	if parameter.MatchString(segment) || email.MatchString(plain) || random(plain) {
		return Token
	}
	kind := Literal
	if identifier(plain) {
		kind = ID
	}
	couldBeCode := len(plain) >= shortestCode && (kind == ID || unreadable(plain) >= shortestCode || longWord.MatchString(plain))
	if couldBeCode && TokenMayFollow(previous) {
		return Token
	}
	return kind
}

// TokenMayFollow reports whether a path's last segment announces a token, as
// "reset-password" does. In the next one, even a short code is masked.
func TokenMayFollow(path string) bool {
	last := path[strings.LastIndex(path, "/")+1:]
	return Credential(last) || announcesToken.MatchString(last)
}

// unescape undoes percent-encoding, also where it was applied more than once.
func unescape(s string) string {
	for range maxNesting {
		plain, err := url.PathUnescape(s)
		if err != nil || plain == s {
			break
		}
		s = plain
	}
	return s
}

// Path masks the tokens of a path, and the values of a query that follows it.
func Path(path string) string {
	path, query, hasQuery := strings.Cut(path, "?")
	path = maskTokens(path)
	if hasQuery {
		path += "?" + Names(query)
	}
	return path
}

func maskTokens(path string) string {
	var shown []string
	previous := ""
	for _, s := range Segments(path) {
		text := s.Text
		// In a regular expression such as /id=[^/]+, the split leaves "id=[^", which holds no value.
		if s.Kind == Token && !strings.HasSuffix(text, "=[^") {
			text = secret.Mask
			at := parameter.FindStringIndex(s.Text)
			if at != nil && namesParameter(s.Text[:at[0]], s.Text[at[1]:], previous) {
				text = s.Text[:at[1]] + secret.Mask
			}
		}
		shown = append(shown, text)
		previous = s.Text
	}
	return strings.Join(shown, "/")
}

// namesParameter tells "cart;jsessionid=Z" from a token that ends in base64's padding.
func namesParameter(before, after, previous string) bool {
	padding := strings.Trim(unescape(after), "=") == "" && !strings.Contains(before, ";")
	return !padding && kindOf(before, previous) != Token
}
