package logs

import (
	"regexp"
	"strings"
)

var (
	defangedDot    = regexp.MustCompile(`(?i)[\[({](?:\.|dot)[\])}]`)
	defangedScheme = regexp.MustCompile(`(?i)\bhxxp(s?://)`)
	defangedMarks  = strings.NewReplacer("[:]", ":", "[://]", "://", "[/]", "/")
)

// Refang undoes what reports do to keep an address or a URL from being clicked:
// 203.0.113[.]66 and hxxps://example[.]com become what they stand for.
func Refang(text string) string {
	return defangedScheme.ReplaceAllString(defangedMarks.Replace(defangedDot.ReplaceAllString(text, ".")), "http$1")
}
