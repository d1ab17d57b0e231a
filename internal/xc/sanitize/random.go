package sanitize

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// piece is a run of letters and digits, and chunk a word or a number within one.
	piece = regexp.MustCompile(`[A-Za-z\d]+`)
	chunk = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|\d+`)

	uuidOrHex  = regexp.MustCompile(`(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{16}`)
	longNumber = regexp.MustCompile(`\d{13}|\d{4}(?:[ +-]\d{4}){3}|\d{4}[ +-]\d{6}[ +-]\d{5}`)
	// numbered is a number, alone or behind a short label: 1042, ord_1042, INV-2031.
	numbered   = regexp.MustCompile(`^(?:\d[\d-]*|[A-Za-z]{1,8}[_-]?\d{3,})(?:\.[a-z]{2,5})?$`)
	base64URL  = regexp.MustCompile(`^[\w-]+$`)
	camelCase  = regexp.MustCompile(`^[a-z]*(?:[A-Z][a-z]+)+$`)
	rareLetter = regexp.MustCompile(`(?i)[jqxz]`)
	consonants = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{6}`)
)

// leastUnreadable is the fewest characters outside words that make a text count as random.
const leastUnreadable = 12

// random reports whether s looks randomly generated, and too long to guess.
func random(s string) bool {
	const (
		shortest     = 16
		minDifferent = 6
	)
	if len(s) < leastUnreadable {
		return false
	}
	if longNumber.MatchString(s) || uuidOrHex.MatchString(s) {
		return true
	}
	different := len(slices.Compact(slices.Sorted(slices.Values([]byte(s)))))
	return len(s) >= shortest && different >= minDifferent && (unreadable(s) >= leastUnreadable || alternates(s))
}

// alternates reports whether s changes between capitals, small letters and digits more
// often than words do, as base64 does even where dashes cut it into short pieces.
func alternates(s string) bool {
	const leastChanges = 5
	changes := 0
	for _, p := range piece.FindAllString(s, -1) {
		changes += len(chunk.FindAllString(p, -1)) - 1
	}
	changesOften := changes >= leastChanges && 5*changes >= len(s) // at least once in five characters
	hasCapitals := s != strings.ToLower(s)
	return changesOften && hasCapitals && !camelCase.MatchString(s) && base64URL.MatchString(s)
}

// identifier reports whether s is a number or a short code.
func identifier(s string) bool {
	const shortestCode = 6
	return strings.ContainsFunc(s, unicode.IsDigit) && (numbered.MatchString(s) || unreadable(s) >= shortestCode)
}

// unreadable counts the letters and digits of s that are no part of a word or a number.
func unreadable(s string) int {
	n := 0
	for _, p := range piece.FindAllString(s, -1) {
		if !readable(p) {
			n += len(p)
		}
	}
	return n
}

// readable reports whether a piece is made of words, like getUserById or oauth2callback.
func readable(p string) bool {
	const (
		// meanChunk is the least mean length of words that were written to be read.
		meanChunk = 3
		// enoughLetters is how many it takes to tell words from random letters by their frequencies.
		enoughLetters = 12
		// A word of manyLetters that has two of j, q, x and z is most likely random.
		manyLetters = 20
	)
	chunks := chunk.FindAllString(p, -1)
	var numbers, letters, vowels, common int
	for _, c := range chunks {
		switch {
		case unicode.IsDigit(rune(c[0])):
			numbers++
		case len(c) >= enoughLetters && consonants.MatchString(c),
			len(c) >= manyLetters && len(rareLetter.FindAllString(c, 2)) == 2:
			return false
		}
	}
	for _, r := range strings.ToLower(p) {
		letters += oneIf(unicode.IsLetter(r))
		vowels += oneIf(strings.ContainsRune("aeiouy", r))
		common += oneIf(strings.ContainsRune("etaoinsrlcdupm", r))
	}
	switch {
	case numbers > 1, len(chunks) > 2 && len(p) < meanChunk*len(chunks):
		return false
	case letters >= enoughLetters:
		// In words, at least a fifth are vowels, and two thirds are common letters.
		return 5*vowels >= letters && 3*common >= 2*letters
	}
	allCapitals := p == strings.ToUpper(p) // as in LS4PSXUNUM
	return len(chunks) <= 2 || (4*vowels >= letters && !allCapitals)
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
