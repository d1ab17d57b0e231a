package waap

import (
	"slices"
	"time"
)

// Expiries returns the expiry times of the site's rules that are later than at.
func (s *Site) Expiries(at time.Time) (ends []time.Time) {
	lists := [][]*rule[action]{s.own.ddos, s.own.blocked, s.own.trusted}
	for _, list := range s.ExclusionLists() {
		lists = append(lists, list.compiled)
	}
	for _, p := range s.policies.policies {
		lists = append(lists, p.rules)
	}
	for _, r := range slices.Concat(lists...) {
		if r.expires.After(at) {
			ends = append(ends, r.expires)
		}
	}
	return ends
}

// Never is a time by which every temporary rule has expired: XC's years have four digits.
var Never = time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)

// ExclusionChangeTimes returns one time for each state that the site's exclusions will go through:
// now, the moment after each live exclusion expires, and last [Never].
func (s *Site) ExclusionChangeTimes(now time.Time) []time.Time {
	moments := []time.Time{now}
	for _, list := range s.ExclusionLists() {
		for _, e := range list.Rules {
			if e.Live(now) && !e.Expires.IsZero() {
				moments = append(moments, e.Expires.Add(time.Second))
			}
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	return append(slices.CompactFunc(moments, time.Time.Equal), Never)
}
