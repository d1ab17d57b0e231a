package parse

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	term = regexp.MustCompile(`^(\d{1,7}(?:\.\d+)?) *(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|(w)(?:eeks?)?|(y)(?:ears?)?),? *(?:and )?`)
	// single is "an hour", and the hour of "last hour".
	single = regexp.MustCompile(`^(?:an? |one )?(minute|hour|day|week|year)$`)
	// isoDuration leaves out months, whose letter is that of minutes.
	isoDuration = regexp.MustCompile(`^p((?:\d+[wd])*)(?:t((?:\d+[hms])+))?$`)
	// months is how some write a month, and others a minute.
	months = regexp.MustCompile(`^\D*[\d.]+ *M\b`)
	units  = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": oneDay, "w": 7 * oneDay, "y": 365 * oneDay}
)

// Duration reads 90s, 1h30m, 7d, "2 weeks", "an hour", PT15M and the like. It refuses 3M.
func Duration(typed string) (time.Duration, bool) {
	const century = 36_500 * oneDay // longer than any limit, and short of overflow
	text := strings.ToLower(strings.TrimSpace(typed))
	if months.MatchString(typed) && !isoDuration.MatchString(text) {
		return 0, false
	}
	text = single.ReplaceAllString(isoDuration.ReplaceAllString(text, "$1$2"), "1 $1")
	var total float64
	for rest := text; rest != ""; {
		m := term.FindStringSubmatch(rest)
		if m == nil {
			return 0, false
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		total += n * float64(units[strings.Join(m[2:], "")])
		rest = rest[len(m[0]):]
	}
	return time.Duration(min(total, float64(century))), text != ""
}
