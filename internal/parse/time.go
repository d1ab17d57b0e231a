package parse

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

var (
	epoch = regexp.MustCompile(`^\d{10}(\d{3})?$`)
	// dayAndClock takes a time apart into its day, its time of day and its offset.
	dayAndClock = regexp.MustCompile(`^(.*?)(?:(?:^|t|[ ,:]+)(?:at )?(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?|\d\d? ?[ap]m)` +
		` *(?:z|utc|gmt)?(?:([+-]\d\d):?(\d\d)?)?)?(?: *(?:z|utc|gmt))?$`)
	daySeparators  = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b[-/., ]*|[-/., ]+`)
	leadingWeekday = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* `)
	// pastWords and futureWords match the words around a time, as in "since Monday" and "for the
	// next hour". Their groups hold the time itself.
	pastWords   = regexp.MustCompile(`(?i)^(?:now *- *|-|since )?(?:(?:the )?(?:last|past) (\d.*|minute|hour|day|week|year)|(.+?))(?: ago)?$`)
	futureWords = regexp.MustCompile(`(?i)^(?:now *\+ *|\+|(?:for|in|until|till|through) )?(?:(?:the )?next (\d.*|minute|hour|day|week|year)|(.+))$`)
	// weekdayPattern matches a weekday's name, and a word before it that says which one.
	weekdayPattern = regexp.MustCompile(`^(?:(?:the )?(next|last|past) )?([a-z]+day)$`)

	clockLayouts = []string{"15:04:05", "15:04", "3:04:05pm", "3:04pm", "3pm"}
	dayLayouts   = []string{"2006 1 2", "20060102", "2 1 2006", "1 2 2006", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006"}
	namedDays    = map[string]time.Duration{"yesterday": -oneDay, "today": 0, "tomorrow": oneDay}
)

// A timeReader reads times as people write them. One without a zone is in UTC.
type timeReader struct {
	// argument names the text in errors.
	argument string
	now      time.Time
	// ahead makes 2h, 14:00 and monday mean the future, and not the past.
	ahead bool
}

// A moment is a time, or the start of a day that was given without one.
type moment struct {
	time.Time
	wholeDay bool
}

// end returns the time itself, or the end of a whole day.
func (m moment) end() time.Time {
	if m.wholeDay {
		return m.Add(oneDay)
	}
	return m.Time
}

// Expiry reads when something is to end: after a duration, or at a date or time.
// A day with no time lasts to its end.
func Expiry(argument, text string, now time.Time) (time.Time, error) {
	reader := timeReader{argument: argument, now: now.UTC(), ahead: true}
	m, err := reader.read(text)
	return m.end(), err
}

func (r timeReader) read(typed string) (moment, error) {
	typed = strings.TrimSpace(typed)
	words := pastWords
	if r.ahead {
		words = futureWords
	}
	text := strings.Join(strings.Fields(typed), " ")
	text = words.ReplaceAllString(text, "$1$2")

	length, err := readDuration(text)
	switch {
	case errors.Is(err, errMinutesOrMonths):
		return moment{}, fault.Invalid("%s %.40q could mean minutes or months", r.argument, typed).Then("write 15m for minutes, or 30d for a month")
	case err == nil && r.ahead:
		return moment{Time: r.now.Add(length)}, nil
	case err == nil:
		return moment{Time: r.now.Add(-length)}, nil
	}

	text = strings.ToLower(text)
	if text == "now" {
		return moment{Time: r.now}, nil
	}
	if epoch.MatchString(text) {
		seconds, _ := strconv.ParseInt(text[:10], 10, 64)
		return moment{Time: time.Unix(seconds, 0).UTC()}, nil
	}
	readings := r.readings(text)
	switch len(readings) {
	case 0:
		return moment{}, fault.Invalid("%s %.40q is not a time", r.argument, typed).Then("write 15m, 7d, 2026-01-31 or 2026-01-31T09:00:00Z")
	case 1:
		return readings[0], nil
	default:
		return moment{}, fault.Invalid("%s %.40q could mean %s or %s", r.argument, typed, readings[0].Format(time.DateOnly), readings[1].Format(time.DateOnly)).
			Then("write the one that you mean in that way")
	}
}

// readings returns each moment that a day, a time of day or both could mean.
func (r timeReader) readings(text string) []moment {
	parts := dayAndClock.FindStringSubmatch(text)
	if parts == nil || parts[1]+parts[2] == "" {
		return nil
	}
	day := parts[1]
	clock := strings.ReplaceAll(parts[2], " ", "")
	offset := cmp.Or(parts[3], "+00") + cmp.Or(parts[4], "00")
	sinceMidnight, ok := timeOfDay(cmp.Or(clock, "0:00"), offset)
	if !ok {
		return nil
	}
	if day == "" {
		return []moment{{Time: r.nearest(r.now.Truncate(oneDay).Add(sinceMidnight))}}
	}
	var moments []moment
	for _, start := range r.days(day) {
		moments = append(moments, moment{Time: start.Add(sinceMidnight), wholeDay: clock == ""})
	}
	return moments
}

// timeOfDay converts a time of day and its zone offset to the time since midnight in UTC.
// For example, 14:00 and +0200 give 12 hours.
func timeOfDay(clock, offset string) (time.Duration, bool) {
	for _, layout := range clockLayouts {
		t, err := time.Parse(time.DateOnly+" "+layout+"-0700", "1970-01-01 "+clock+offset)
		if err == nil {
			return t.Sub(time.Unix(0, 0)), true
		}
	}
	return 0, false
}

// nearest returns the latest time up to now that has t's time of day. For a reader that looks
// ahead, it returns the first such time after now.
func (r timeReader) nearest(t time.Time) time.Time {
	sinceLast := (r.now.Sub(t)%oneDay + oneDay) % oneDay // never negative
	t = r.now.Add(-sinceLast)
	if r.ahead {
		return t.Add(oneDay)
	}
	return t
}

// days returns the start of each day that text could mean: two for 03/04/2026.
func (r timeReader) days(text string) []time.Time {
	today := r.now.Truncate(oneDay)
	if shift, ok := namedDays[text]; ok {
		return []time.Time{today.Add(shift)}
	}
	if day, ok := r.weekday(text); ok {
		return []time.Time{day}
	}
	text = strings.TrimSpace(daySeparators.ReplaceAllString(text, "$1 "))
	text = leadingWeekday.ReplaceAllString(text, "")
	days := datesOf(text)
	if len(days) > 0 || !strings.ContainsFunc(text, unicode.IsLetter) {
		return days
	}
	// A named month needs no year.
	days = datesOf(text + today.Format(" 2006"))
	for i, day := range days {
		switch {
		case r.ahead && day.Before(today):
			days[i] = day.AddDate(1, 0, 0)
		case !r.ahead && day.After(today.AddDate(0, 1, 0)): // a day in the next month stays, since an end may be in the future
			days[i] = day.AddDate(-1, 0, 0)
		}
	}
	return days
}

// weekday returns the start of the day that a text such as "monday" or "last monday" means.
// On a Monday, "monday" is today, and "last monday" and "next monday" are a week away.
func (r timeReader) weekday(text string) (time.Time, bool) {
	match := weekdayPattern.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, false
	}
	which := match[1]
	name := match[2]

	step := -oneDay
	if which == "next" || (which == "" && r.ahead) {
		step = oneDay
	}
	day := r.now.Truncate(oneDay)
	if which != "" {
		day = day.Add(step)
	}
	for range 7 {
		if strings.EqualFold(day.Weekday().String(), name) {
			return day, true
		}
		day = day.Add(step)
	}
	return time.Time{}, false
}

// datesOf returns the different dates that text gives under any of [dayLayouts].
func datesOf(text string) (days []time.Time) {
	for _, layout := range dayLayouts {
		day, err := time.Parse(layout, text)
		if err == nil && !slices.ContainsFunc(days, day.Equal) {
			days = append(days, day)
		}
	}
	return days
}
