package triage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// One field for rich text or code trips many signatures, and some of them only once. So causes
// in the same input count for each other: an input is ordinary if one of its causes is a likely
// false positive, or if all of them are when scored as one.

// An inputOnSite is one input of one endpoint. An input that is sent everywhere has no endpoint.
type inputOnSite struct {
	site
	input    logs.Text
	endpoint string
}

// inputs returns those in which the cause's plausible requests trip.
func (c *causeProfile) inputs() []inputOnSite {
	if c.Input == "" || c.inURL() {
		return nil
	}
	var inputs []inputOnSite
	for _, r := range c.plausibleRequests {
		input := inputOnSite{site: c.site, input: c.Input}
		if !c.SentEverywhere() {
			input.endpoint = r.endpoint
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// rescoreOrdinaryInputs scores again the causes that are in an ordinary input, and fell short by themselves.
func (j *Judge) rescoreOrdinaryInputs() {
	isOrdinary := map[inputOnSite]bool{}
	for _, c := range slices.AppendSeq(j.wholeFields(), maps.Values(j.causes)) {
		if c.isFalsePositive() {
			for _, input := range c.inputs() {
				isOrdinary[input] = true
			}
		}
	}
	for _, c := range j.causes {
		if !c.isFalsePositive() {
			c.inputIsOrdinary = slices.ContainsFunc(c.inputs(), func(input inputOnSite) bool { return isOrdinary[input] })
			c.score = scoreOf(causeSignals, c)
		}
	}
}

// wholeFields profiles each field of a form that has several causes, as if it had one.
func (j *Judge) wholeFields() []*causeProfile {
	byField := map[causeOnSite][]*causeProfile{}
	for _, c := range j.causes {
		if c.inForm() && c.InputName() != "" {
			field := causeOnSite{c.site, Cause{Input: c.Input}}
			byField[field] = append(byField[field], c)
		}
	}
	var fields []*causeProfile
	for field, causes := range byField {
		if len(causes) > 1 {
			fields = append(fields, j.profileCause(field, requestsOfAll(causes)))
		}
	}
	return fields
}

// requestsOfAll returns the requests of some causes, each once and the newest first.
func requestsOfAll(causes []*causeProfile) []sentRequest {
	unique := map[sentRequest]bool{}
	for _, c := range causes {
		for _, r := range c.requests {
			unique[r] = true
		}
	}
	return slices.SortedFunc(maps.Keys(unique), func(a, b sentRequest) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID))
	})
}
