package evidence

import (
	"maps"
	"math"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// toSamples turns the records into samples whose counts add up to XC's. It makes a flood for each
// client of a part that is by client, and otherwise one for each signature.
func (x *examples[R]) toSamples(p part, representative bool) ([]Sample[R], []*Flood) {
	unread := x.shareOutUnread(p)
	samples := make([]Sample[R], len(x.records))
	// members has the indexes of each flood's samples, under its client or its signature.
	members := map[string][]int{}
	for i, record := range x.records {
		samples[i] = Sample[R]{Record: record, Count: 1}
		if unread[i] == 0 {
			continue
		}
		key := firstSignature(record)
		if p.byClient {
			key = record.Common().IP
		}
		members[key] = append(members[key], i)
	}

	var floods []*Flood
	var remainder float64 // carried from sample to sample, so that rounding errors do not add up
	for _, key := range slices.Sorted(maps.Keys(members)) {
		flood := &Flood{Read: len(members[key]), Representative: representative, shape: x.counts.Timeline}
		if p.byClient {
			flood.Client = key
			flood.Clients = 1
		} else {
			flood.Signature = key
			flood.Clients = x.clientsWith(key)
		}
		for _, i := range members[key] {
			remainder += unread[i]
			share := max(0, math.Round(remainder))
			remainder -= share
			samples[i].Count += int(share)
			samples[i].Flood = flood
			flood.Records += samples[i].Count
		}
		floods = append(floods, flood)
	}
	return samples, floods
}

// firstSignature returns "" for a record that has none.
func firstSignature(record Record) string {
	event, _ := record.(logs.Event)
	if len(event.Signatures) == 0 {
		return ""
	}
	return event.Signatures[0].ID
}

// clientsWith returns XC's count of the clients that trip a signature, or else of all the clients.
func (x *examples[R]) clientsWith(signature string) int {
	for _, g := range x.counts.Groups[logs.BySignature.Name] {
		if string(g.Value) == signature {
			return g.Clients
		}
	}
	return x.counts.Clients
}

// shareOutUnread returns how many unread records each record stands for. It scales the shares
// to XC's count of one value after another until they fit all the counts, which statisticians
// call raking. A rare value's examples then stand for few records, and a flood's for many.
func (x *examples[R]) shareOutUnread(p part) []float64 {
	const rounds = 40
	shares := make([]float64, len(x.records))
	everyRecord := make([]int, len(x.records))
	for i := range shares {
		shares[i] = 1
		everyRecord[i] = i
	}
	scale := func(records []int, total int) {
		var sum float64
		for _, i := range records {
			sum += shares[i]
		}
		for _, i := range records {
			// A share that has become 0 would stay so, whatever another count says.
			const tiny = 1e-9
			shares[i] = max(tiny, shares[i]*float64(total-len(records))/sum)
		}
	}

	var values []traitValue // the clients are scaled last, so their counts come out exact
	for _, trait := range x.traits {
		if x.cutShort(trait) || (trait.Name == logs.ByClient.Name && !p.byClient) {
			continue
		}
		for _, text := range textsOf(x.totals, trait, func(traitValue) bool { return true }) {
			values = append(values, traitValue{trait.Name, text})
		}
	}
	for range rounds {
		for _, v := range values {
			scale(x.byValue[v], x.totals[v])
		}
		if !p.byClient {
			scale(everyRecord, x.counts.Total)
		}
	}
	for i, share := range shares {
		const negligible = 1e-4
		if share < negligible {
			shares[i] = 0
		}
	}
	return shares
}
