package triage

import (
	"cmp"
	"hash/crc32"
	"slices"
)

// XC can be asked about only some two hundred clients, and a site may have thousands that trip
// its firewall. So they are queued in rounds. Each round takes one client from each cause, which
// gives every cause a sample.

// A queuedClient is a client to look up, and the round in which its turn comes.
type queuedClient struct {
	address string
	round   int
}

// clientsToLookUp returns the clients of some requests, in the order in which to ask XC whether
// they use the site. Obvious attackers are left out.
func clientsToLookUp(requests []*request) []string {
	byCause := map[causeOnSite][]*request{}
	for _, r := range requests {
		for _, h := range r.hits {
			key := causeOnSite{siteOf(r.Request), h.Cause}
			byCause[key] = append(byCause[key], r)
		}
	}
	var queue []queuedClient
	for _, tripping := range byCause {
		queue = append(queue, queueForCause(tripping)...)
	}
	slices.SortFunc(queue, func(a, b queuedClient) int {
		return cmp.Or(a.round-b.round, cmp.Compare(a.address, b.address))
	})
	var clients []string
	listed := set{}
	for _, c := range queue {
		if !listed[c.address] {
			listed[c.address] = true
			clients = append(clients, c.address)
		}
	}
	return clients
}

// queueForCause gives each client of one cause a round. Those that look most like customers come first.
func queueForCause(requests []*request) []queuedClient {
	const (
		// A client whose mildest request has more points against it is an obvious attacker.
		maxPointsAgainst = 5
		// A scanner trips many causes, so it waits until the customers of each have had several rounds.
		roundsForEachPoint = 10
	)
	pointsAgainst := map[string]int{}
	for _, r := range requests {
		against := -r.contentPoints()
		mildest, seen := pointsAgainst[r.client]
		if r.client != "" && against <= maxPointsAgainst && (!seen || against < mildest) {
			pointsAgainst[r.client] = against
		}
	}
	// The first point is for a rating of 4, which customers get too.
	delayOf := func(client string) int { return roundsForEachPoint * max(0, pointsAgainst[client]-1) }
	var queue []queuedClient
	for client := range pointsAgainst {
		queue = append(queue, queuedClient{address: client, round: delayOf(client)})
	}
	slices.SortFunc(queue, func(a, b queuedClient) int {
		return cmp.Or(a.round-b.round, cmp.Compare(arbitraryOrder(a.address), arbitraryOrder(b.address)))
	})
	for position := range queue {
		queue[position].round += position
	}
	return queue
}

// arbitraryOrder gives clients an order that is arbitrary, and the same in every call.
func arbitraryOrder(client string) uint32 { return crc32.ChecksumIEEE([]byte(client)) }
