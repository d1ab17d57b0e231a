// Package prose puts lists and counts into sentences.
package prose

import (
	"fmt"
	"strings"
	"time"
)

// maxListed keeps a sentence readable, and inside a result's limit for strings.
const maxListed = 20

// List joins items as "a, b and c", counting those that there is no room for.
func List(items []string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("%d more", len(items)-maxListed))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Few is [List] for where there is little room: "a, b, c and 4 more". It never says
// "1 more", since the item itself is as short.
func Few(items []string) string {
	const named = 3
	if len(items) > named+1 {
		more := fmt.Sprintf("%d more", len(items)-named)
		items = append(items[:named:named], more)
	}
	return List(items)
}

// Each returns the text of every item.
func Each[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

// Count gives "1 request" or "2 requests".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Wrap breaks text between words. Its first line starts with first and a space,
// and the others with rest and a space.
func Wrap(text, first, rest string, width int) []string {
	lines := []string{first}
	for word := range strings.FieldsSeq(text) {
		if len(lines[len(lines)-1])+1+len(word) > width {
			lines = append(lines, rest)
		}
		lines[len(lines)-1] += " " + word
	}
	return lines
}

// Tallies lists the counts that are not zero, in the given order, as in "2 high and 1 low".
func Tallies[Name ~string](counts map[Name]int, order []Name) string {
	var parts []string
	for _, name := range order {
		if counts[name] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[name], strings.ReplaceAll(string(name), "_", " ")))
		}
	}
	return List(parts)
}

// Roughly gives a length of time in its two largest units. It rounds up, so that the
// moments that planning took do not turn 1 hour into 59 minutes.
func Roughly(d time.Duration) string {
	const day = 24 * time.Hour
	d = (d + time.Minute - 1).Truncate(time.Minute)
	if d >= day {
		d = d.Round(time.Hour)
	}
	var parts []string
	add := func(count time.Duration, unit string) {
		if count > 0 {
			parts = append(parts, Count(int64(count), unit))
		}
	}
	add(d/day, "day")
	add(d%day/time.Hour, "hour")
	add(d%time.Hour/time.Minute, "minute")
	return strings.Join(parts, " ")
}
