package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// maxTop is how many clients are named for each direction.
	maxTop = 5
	// maxNamed is how many sites, or reasons, the summary has room for.
	maxNamed = 3
)

// report turns the flips into figures, and says how far they can be trusted.
func (r *replay) report(ctx context.Context, l logged, out *Result) {
	who := r.identify(ctx, l)
	r.checkFloods(l, who)
	r.checkLogs(ctx, l, who)
	mixed := slices.Concat(countOnlyTheRead(r.stopped), countOnlyTheRead(r.freed))
	stopped := tally(r.stopped, who, true)
	freed := tally(r.freed, who, false)
	if slices.ContainsFunc(r.stopped, who.isUnexamined) {
		r.miss("for some clients it is not known whether they are ordinary")
	}
	out.Unknown = round(r.unknown)
	if out.Unknown > 0 {
		r.miss("the logs cannot show what becomes of %s", prose.Count(out.Unknown, "request"))
	}

	everyoneSeen := len(r.missing) == 0 // a flood's sender is known, whatever share of it flips
	for _, f := range mixed {
		r.miss("only some of the %d sampled requests of %s are affected, so the total among its %d is unknown", f.Read, cmp.Or(f.Client, "a crowd"), f.Records)
	}

	window := r.traffic.Window
	out.Start = window.Start
	out.End = window.End
	out.Missing = r.missing
	out.Agreement = r.agreement
	flipped := stopped.Requests+freed.Requests > 0
	switch {
	case r.noLogs && !flipped:
		out.Status = plan.Unavailable
	case len(r.missing) > 0:
		out.Status = plan.Partial
	default:
		out.Status = plan.Measured
	}
	if out.Status != plan.Measured {
		unseen := r.reach.Firewalls && len(r.sites) == 0 // no site has said which way it goes
		out.MayStopOrdinary = (r.reach.Stops && !r.namesOnlyAttackers(who) && !everyoneSeen) || unseen
		out.MayFreeAttacks = r.reach.Frees || unseen
	}
	if out.Status == plan.Unavailable {
		out.Summary = "Unavailable: " + prose.List(r.missing) + "."
		return
	}

	both := tally(slices.Concat(r.stopped, r.freed), who, false)
	out.Stopped = stopped
	out.Freed = freed
	out.Requests = &both.Requests
	out.Clients = &both.Clients
	if r.reach.Touches(waap.AppFirewall) {
		out.StopsUnclear = who.countUnclear(r.stopped, func(ruling triage.Ruling) bool { return !ruling.Stray })
		out.FreesSuspect = who.countUnclear(r.freed, func(ruling triage.Ruling) bool { return ruling.Suspect })
	}
	if r.reach.Touches(waap.ServicePolicies) || r.reach.Touches(waap.Challenges) {
		out.StopsUnknown = who.countServedUnknown(r.stopped)
	}
	out.LoadBalancers = distinctOf(slices.Concat(r.stopped, r.freed), func(f flip) string { return f.LoadBalancer })
	out.Timeline = r.timeline()
	out.Sampling = l.sampling(out.Status, r.unscaled)
	out.Summary = r.summary(out) + r.proxyNote(ctx)
}

// checkFloods finds the floods whose samples cannot stand for them: the few requests
// that flip, or the few customers in a crowd, may be among those that were only counted.
func (r *replay) checkFloods(l logged, who people) {
	flipped := map[*evidence.Flood]bool{}
	for _, f := range slices.Concat(r.stopped, r.freed) {
		flipped[f.flood] = true
	}
	for _, f := range r.stopped {
		if f.metWAF() && who.judge.MayHideCustomers(evidence.Sample[logs.Event]{Record: f.events[0], Count: 1, Flood: f.flood}) {
			r.miss("a flood has too many events to read, and customers' requests could be among them")
		}
	}
	for _, q := range l.requests {
		//guard:impact-flood q.flood == nil => true
		if q.flood == nil || q.flood.Representative || flipped[q.flood] {
			continue
		}
		foundNoPage := q.metWAF() && q.Status == 404
		mayStopOrdinary := r.reach.Stops && !q.blocked() && !foundNoPage && who.clientOf(q).Role.Ordinary()
		mayFreeAttacks := r.reach.Frees && q.blocked() && who.isAttack(q)
		if len(flipped) == 0 || mayStopOrdinary || mayFreeAttacks {
			r.miss("the largest senders' records were counted, and only some were replayed")
		}
	}
}

// countOnlyTheRead returns the floods of which some samples flip and others do not. Those
// are a flood's newest records and no fair share, so each flip then stands only for itself.
func countOnlyTheRead(flips []flip) (mixed []*evidence.Flood) {
	flipped := map[*evidence.Flood]int{}
	for _, f := range flips {
		flipped[f.flood] += max(1, len(f.events))
	}
	for i, f := range flips {
		if f.flood == nil || f.flood.Representative || flipped[f.flood] >= f.flood.Read {
			continue
		}
		flips[i].requests = f.weight()
		flips[i].flood = nil
		if !slices.Contains(mixed, f.flood) {
			mixed = append(mixed, f.flood)
		}
	}
	return mixed
}

// tally adds up some flips. If they are stopped, a client counts as ordinary only where it
// loses a request that is no attack: an office loses nothing when one of its people is blocked
// from attacking.
func tally(flips []flip, who people, stopped bool) plan.Flips {
	var requests, attacks float64
	var everyone, ordinaryClients evidence.ClientCount
	byClient := map[string]float64{}
	isOrdinary := map[string]bool{}
	for _, f := range flips {
		client := who.clientOf(f.request)
		isAttack := who.isAttack(f.request)
		requests += f.requests
		byClient[client.Address] += f.requests
		everyone.Add(client.Address, f.flood)
		if isAttack {
			attacks += f.requests
		}
		if client.Role.Ordinary() && (!stopped || !isAttack) {
			isOrdinary[client.Address] = true
			ordinaryClients.Add(client.Address, f.flood)
		}
	}

	var ordinary, others []plan.FlippedClient
	for _, address := range largestFirst(byClient) {
		client := who.clients[address]
		listed := plan.FlippedClient{
			IP: address, Requests: round(byClient[address]), Role: string(client.Role), Crawler: client.Bot,
			Ordinary: isOrdinary[address], Attacker: client.Role == triage.Attacker || client.Worst.Judgement == triage.Attack,
		}
		if listed.Ordinary {
			ordinary = append(ordinary, listed)
		} else {
			others = append(others, listed)
		}
	}
	// Each sort keeps some places, so that neither hides the other.
	ordinary = ordinary[:min(len(ordinary), maxTop-min(len(others), maxTop/2))]
	others = others[:min(len(others), maxTop-len(ordinary))]
	return plan.Flips{
		Requests: round(requests), Attacks: round(attacks), Clients: int64(everyone.Total()), Ordinary: int64(ordinaryClients.Total()),
		Top: slices.Concat(ordinary, others),
	}
}

func largestFirst(requests map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(requests), func(a, b string) int {
		return cmp.Or(cmp.Compare(requests[b], requests[a]), cmp.Compare(a, b))
	})
}

func (r *replay) timeline() plan.Timeline {
	if len(r.stopped)+len(r.freed) == 0 {
		return plan.Timeline{}
	}
	window := r.traffic.Window
	step := evidence.NewTimeline(window).Step
	start := window.Start.Truncate(step)
	series := func(flips []flip) []int {
		if len(flips) == 0 {
			return nil
		}
		timeline := evidence.NewTimeline(window)
		for _, f := range flips {
			timeline.Add(f.Time, f.flood, f.requests)
		}
		counts := make([]int, window.End.Sub(start)/step+1)
		for _, p := range timeline.Periods() {
			counts[min(max(0, int(p.Start.Sub(start)/step)), len(counts)-1)] += p.Count
		}
		return counts
	}
	return plan.Timeline{Start: start, StepSeconds: int(step.Seconds()), Stopped: series(r.stopped), Freed: series(r.freed)}
}

func (l logged) sampling(status string, unscaled bool) string {
	text := "all " + prose.Count(l.total, "record")
	switch {
	case l.floods && status == plan.Measured:
		text += fmt.Sprintf(" (%d read, the largest senders' counted)", l.read)
	case l.floods:
		text = fmt.Sprintf("%d of %d records, and counts of the largest senders'", l.read, l.total)
	case l.read < l.total && status != plan.Measured:
		text = fmt.Sprintf("%d of %d records", l.read, l.total)
	case status != plan.Measured:
		text = prose.Count(l.read, "record")
	}
	switch {
	case unscaled:
		text += ", not scaled up by XC's sampling rate, so the true number is higher"
	case l.sampled:
		text += ", scaled up by XC's sampling rate"
	}
	return text
}

// summary is the finding as the dialog shows it. A partial one never says "no request".
func (r *replay) summary(out *Result) string {
	least := ""
	if out.Status == plan.Partial {
		least = "at least "
	}
	var sentences []string
	describe := func(verb string, t plan.Flips, flips []flip) {
		if t.Requests == 0 {
			return
		}
		where := distinctOf(flips, func(f flip) string { return f.LoadBalancer })
		sentences = append(sentences, fmt.Sprintf("It would have %s %s%s from %s on %s: %s, %s judged an attack.", verb, least,
			prose.Count(t.Requests, "request"), prose.Count(t.Clients, "client"), nameSites(where),
			prose.Count(t.Ordinary, "ordinary client"), prose.Count(t.Attacks, "request")))
	}
	describe("stopped", out.Stopped, r.stopped)
	if n := r.deniedByDefault(); n > 0 {
		sentences = append(sentences, fmt.Sprintf("XC's default deny catches %s%d of them, which no service policy allows.", least, n))
	}
	describe("let through", out.Freed, r.freed)
	if n := r.monitored(); n > 0 {
		sentences = append(sentences, fmt.Sprintf("For %s that holds once the firewall blocks: today it only monitors.", prose.Count(n, "request")))
	}
	switch {
	case out.Status == plan.Partial:
		sentences = append(sentences, "PARTIAL, since "+prose.List(r.missing[:min(len(r.missing), maxNamed)])+".")
	case len(r.sites) == 0:
		return "No load balancer uses it, so it changes no request."
	case len(sentences) == 0:
		sentences = append(sentences, "It would have changed no request on "+nameSites(prose.Each(out.Sites, func(p Pair) string { return p.Before.Name }))+".")
	}
	sentences = append(sentences, r.refusalNotes()...)
	if a := r.agreement; a.Agreed+a.Unknown < a.Compared {
		sentences = append(sentences, fmt.Sprintf("XC decided %d of %s otherwise than this server expects.", a.Compared-a.Agreed-a.Unknown, prose.Count(a.Compared, "recent request")))
	}
	return strings.Join(sentences, " ") + " From " + out.Sampling + ", " + r.traffic.Window.String() + "."
}

func (r *replay) deniedByDefault() int64 {
	if !r.reach.Touches(waap.ServicePolicies) {
		return 0
	}
	var requests float64
	for _, f := range r.stopped {
		step, _ := r.site(f.request).After.Decide(r.shown(f.request), r.View.Now).DecidedBy()
		if step.IsDefault() {
			requests += f.requests
		}
	}
	return round(requests)
}

func (r *replay) monitored() int64 {
	var requests float64
	for _, f := range r.freed {
		if f.monitored {
			requests += f.requests
		}
	}
	return round(requests)
}

func nameSites(names []string) string {
	if len(names) > maxNamed {
		return prose.Count(len(names), "load balancer")
	}
	return prose.List(names)
}

func distinctOf[T cmp.Ordered](flips []flip, value func(flip) T) []T {
	values := map[T]bool{}
	for _, f := range flips {
		values[value(f)] = true
	}
	return slices.Sorted(maps.Keys(values))
}

func round(n float64) int64 { return int64(math.Round(n)) }
