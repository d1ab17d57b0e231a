package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

// maxTopClients is how many clients are named for each direction.
const maxTopClients = 5

// A tally adds up the flips of one direction.
type tally struct {
	plan.Flips
	// servedUnknown counts the clients of no known role with a request that the origin served,
	// and in which no firewall found anything. Nothing shows that they are not ordinary.
	servedUnknown int64
	// unexamined counts the clients of no known role that were not looked up.
	unexamined int64
}

// tallyOf adds up some flips, which are all stopped or all freed.
func tallyOf(flips []flip, direction outcome, who roster) tally {
	var requests, attacks float64
	var everyone, ordinary, servedUnknown, unexamined evidence.ClientCount
	requestsByClient := map[string]float64{}
	isOrdinary := map[string]bool{}
	for _, f := range flips {
		client := who.clientOf(f.request)
		isAttack := who.isAttack(f.request)
		requests += f.requests
		requestsByClient[client.Address] += f.requests
		everyone.Add(client.Address, f.flood)
		if isAttack {
			attacks += f.requests
		}
		if who.isUnexamined(f) {
			unexamined.Add(client.Address, f.flood)
		}
		switch {
		case isAttack && direction == stopped:
			// An office loses nothing when one of its people is stopped from attacking.
		case client.Role.Ordinary():
			isOrdinary[client.Address] = true
			ordinary.Add(client.Address, f.flood)
		case client.Role == triage.Unknown && f.wasServed() && !f.hasDetection():
			servedUnknown.Add(client.Address, f.flood)
		}
	}
	return tally{
		Flips: plan.Flips{
			Requests: round(requests),
			Attacks:  round(attacks),
			Clients:  int64(everyone.Total()),
			Ordinary: int64(ordinary.Total()),
			Top:      topClients(requestsByClient, isOrdinary, who),
		},
		servedUnknown: int64(servedUnknown.Total()),
		unexamined:    int64(unexamined.Total()),
	}
}

// topClients lists the largest ordinary clients, and then the largest others. Each group has
// some of the places, so that neither hides the other.
func topClients(requests map[string]float64, isOrdinary map[string]bool, who roster) []plan.FlippedClient {
	var ordinary, others []plan.FlippedClient
	for _, address := range largestFirst(requests) {
		client := who.clients[address]
		listed := plan.FlippedClient{
			IP:       address,
			Requests: round(requests[address]),
			Role:     string(client.Role),
			Crawler:  client.Bot,
			Ordinary: isOrdinary[address],
			Attacker: client.Role == triage.Attacker || client.Worst.Judgement == triage.Attack,
		}
		if listed.Ordinary {
			ordinary = append(ordinary, listed)
		} else {
			others = append(others, listed)
		}
	}
	reservedForOthers := min(len(others), maxTopClients/2)
	ordinary = ordinary[:min(len(ordinary), maxTopClients-reservedForOthers)]
	others = others[:min(len(others), maxTopClients-len(ordinary))]
	return slices.Concat(ordinary, others)
}

func largestFirst(requests map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(requests), func(a, b string) int {
		return cmp.Or(cmp.Compare(requests[b], requests[a]), cmp.Compare(a, b))
	})
}

// countRequests adds up the requests of the flips that pass a test.
func countRequests(flips []flip, passes func(flip) bool) int64 {
	var requests float64
	for _, f := range flips {
		if passes(f) {
			requests += f.requests
		}
	}
	return round(requests)
}

// loadBalancersOf returns the names of the flips' sites, each once and in order.
func loadBalancersOf(flips []flip) []string {
	names := map[string]bool{}
	for _, f := range flips {
		names[f.LoadBalancer] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func round(n float64) int64 { return int64(math.Round(n)) }
