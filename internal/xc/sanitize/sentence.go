package sanitize

import (
	"iter"
	"regexp"
	"strings"
)

const (
	// endsPath are the characters that no path in a sentence holds.
	endsPath = " \t\n\f\r\""
	// opensPath are the characters after which a slash starts a path.
	opensPath = endsPath + "'(=|"
	// punctuation at the end of a path belongs to the sentence.
	punctuation = "'),.:"
)

// ownAPI matches XC's own addresses, whose segments are names of objects.
var ownAPI = regexp.MustCompile(`^/api/(?:config|data|web|ml|object_store)/(?:\w+/)?namespaces/`)

// Paths masks the tokens of every path in a sentence.
func Paths(text string) string {
	var b strings.Builder
	done := 0 // how much of text is in b
	for start, found := range pathsIn(text) {
		path, _, _ := strings.Cut(found, "?")
		if !ownAPI.MatchString(path) {
			b.WriteString(text[done:start])
			b.WriteString(maskTokens(path))
			done = start + len(path)
		}
	}
	return b.String() + text[done:]
}

// pathsIn yields the offset and the text of each path in a sentence, with its query.
func pathsIn(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); at++ {
			if text[at] != '/' || !pathMayFollow(text[:at]) {
				continue
			}
			path := text[at:]
			if end := strings.IndexAny(path, endsPath); end >= 0 {
				path = path[:end]
			}
			path = strings.TrimRight(path, punctuation)
			if path != "/" && !yield(at, path) {
				return
			}
			at += len(path) - 1
		}
	}
}

// pathMayFollow reports whether a slash after this text starts a path. It does at the start
// of a word or of an expression ("^/cart"), and after the host of a web address. One that
// follows a word, as in namespace/name, does not.
func pathMayFollow(before string) bool {
	unanchored := strings.TrimSuffix(before, "^")
	if unanchored == "" || strings.IndexByte(opensPath, unanchored[len(unanchored)-1]) >= 0 {
		return true
	}
	host := strings.LastIndexAny(before, endsPath+"/") + 1
	scheme := before[:host]
	return host < len(before) && (strings.HasSuffix(scheme, "http://") || strings.HasSuffix(scheme, "https://"))
}
