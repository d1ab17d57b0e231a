package parse

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	oneDay  = 24 * time.Hour
	oneYear = 365 * oneDay
	// longestDuration is more than any limit of the server, and too little to overflow.
	longestDuration = 100 * oneYear
)

var (
	// termPattern matches the first number and unit of a duration, and what joins them to the next.
	termPattern = regexp.MustCompile(`(?i)^(\d{1,7}(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?|y(?:ears?)?),? *(?:and )?`)
	// unitAlone matches "an hour", and the hour of "last hour".
	unitAlone = regexp.MustCompile(`(?i)^(?:an? |one )?(minute|hour|day|week|year)$`)
	// isoDuration matches P1DT15M and the like. It leaves out months, whose M comes before the T.
	isoDuration = regexp.MustCompile(`(?i)^p((?:\d+[wd])*)(?:t((?:\d+[hms])+))?$`)

	// unitLengths has each unit by its first letter.
	unitLengths = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": oneDay, "w": 7 * oneDay, "y": oneYear}

	errNotADuration    = errors.New("not a duration")
	errMinutesOrMonths = errors.New("minutes or months")
)

// Duration reads 90s, 1h30m, 7d, "2 weeks", "an hour", PT15M and the like. It refuses one in
// which an M could mean months, such as 3M.
func Duration(typed string) (time.Duration, bool) {
	length, err := readDuration(typed)
	return length, err == nil
}

func readDuration(typed string) (time.Duration, error) {
	terms, ok := termsOf(strings.TrimSpace(typed))
	if !ok {
		return 0, errNotADuration
	}
	var total float64
	for i, t := range terms {
		if mayMeanMonths(terms, i) {
			return 0, errMinutesOrMonths
		}
		total += t.number * float64(t.unitLength())
	}
	return time.Duration(min(total, float64(longestDuration))), nil
}

// A term is one number of a duration, and its unit as it was typed.
type term struct {
	number float64
	unit   string
}

func (t term) unitLength() time.Duration { return unitLengths[strings.ToLower(t.unit[:1])] }

// termsOf takes a duration apart, and reports whether the text is one.
func termsOf(text string) ([]term, bool) {
	if iso := isoDuration.FindStringSubmatch(text); iso != nil {
		text = strings.ToLower(iso[1] + iso[2])
	}
	rest := unitAlone.ReplaceAllString(text, "1 $1")
	var terms []term
	for rest != "" {
		match := termPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, false
		}
		number, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
		t := term{number: number, unit: match[2]}
		if t.unitLength() == 0 { // the pattern also takes ſ for an s
			return nil, false
		}
		terms = append(terms, t)
		rest = rest[len(match[0]):]
	}
	return terms, len(terms) > 0
}

// mayMeanMonths reports whether a term's unit is a lone m that could stand for months. Its
// neighbours tell: 1H30M has minutes, and 1y6m has months. Where they do not, m means
// minutes, and M could mean either.
func mayMeanMonths(terms []term, i int) bool {
	if !strings.EqualFold(terms[i].unit, "m") {
		return false
	}
	var before, after time.Duration
	if i > 0 {
		before = terms[i-1].unitLength()
	}
	if i+1 < len(terms) {
		after = terms[i+1].unitLength()
	}
	switch {
	case before == time.Hour, after == time.Second:
		return false
	case before == oneYear, after >= oneDay:
		return true
	}
	return terms[i].unit == "M"
}
