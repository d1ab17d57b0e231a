package triage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// clientLogs are what was read about some clients, beyond the judge's own evidence.
type clientLogs struct {
	records []logs.Access
	// events are theirs, if the judge's are only a sample.
	events []logs.Event
	// use has XC's count of each client's requests that use the site, where the records are not all.
	use   map[string]int
	paces map[string]pace
}

// A pace is what XC's counts show of how fast a client is.
type pace struct {
	// perMinute is a lower bound of its requests in its busiest minute.
	perMinute float64
	// since is the earliest time at which it may have been active.
	since time.Time
}

// Role says who the client of an address is, from what the judge has already read. It knows
// little of a client that raised no firewall's event: [Judge.Identify] asks XC for more.
func (j *Judge) Role(address string) Client {
	return j.clientsIn(clientLogs{}, []string{address})[address]
}

// Roles is [Judge.Role] for several addresses, with records of the access log that the caller holds.
func (j *Judge) Roles(addresses []string, records []logs.Access) map[string]Client {
	return j.clientsIn(clientLogs{records: records}, addresses)
}

// Identify says who the clients of some addresses are, each under its address as it was given.
// It reads the logs of the first two hundred or so, with one to four requests for each fifty,
// and knows the rest as [Judge.Role] does.
func (j *Judge) Identify(ctx context.Context, addresses []string) map[string]Client {
	return j.identify(ctx, j.traffic, addresses)
}

// IdentifyIn is [Judge.Identify] by the logs of one namespace.
func (j *Judge) IdentifyIn(ctx context.Context, namespace string, addresses []string) map[string]Client {
	return j.identify(ctx, j.traffic.Within([]string{namespace}), addresses)
}

func (j *Judge) identify(ctx context.Context, traffic evidence.Traffic, addresses []string) map[string]Client {
	const maxBatches = 4
	all := clientLogs{use: map[string]int{}, paces: map[string]pace{}}
	clients := clientsOf(addresses)

	type question struct {
		scope   logs.Scope
		clients []string
		read    func(context.Context, logs.Scope, []string) (clientLogs, error)
	}
	var questions []question
	ask := func(about []string, read func(context.Context, logs.Scope, []string) (clientLogs, error)) {
		batches := logs.ByClient.Batches(about)
		for _, scope := range traffic.Scopes() {
			for _, batch := range batches[:min(len(batches), maxBatches)] {
				questions = append(questions, question{scope, batch, read})
			}
		}
	}
	ask(clients, j.readRecords)
	ask(j.mayHaveUnreadEvents(clients), j.readEvents)
	for _, r := range fanout.Map(questions, func(q question) (clientLogs, error) { return q.read(ctx, q.scope, q.clients) }) {
		j.gatherer.View.Tolerate(r.Item.scope.Namespaces[0], "the logs that show who some clients are", r.Err)
		all.join(r.Value)
	}
	return j.clientsIn(all, addresses)
}

// clientsOf returns the client of each address, once and in order.
func clientsOf(addresses []string) []string {
	var clients []string
	listed := set{"": true}
	for _, address := range addresses {
		client := evidence.ClientOf(address)
		if !listed[client] {
			listed[client] = true
			clients = append(clients, client)
		}
	}
	return clients
}

func (d *clientLogs) join(other clientLogs) {
	d.records = append(d.records, other.records...)
	d.events = append(d.events, other.events...)
	for client, records := range other.use {
		d.use[client] += records
	}
	maps.Copy(d.paces, other.paces)
}

// mayHaveUnreadEvents returns those of some clients that sampling may have left out of the judge's events.
func (j *Judge) mayHaveUnreadEvents(clients []string) []string {
	sampled := slices.ContainsFunc(j.Events.Floods, func(f *evidence.Flood) bool { return f.Client == "" })
	if !sampled && j.Events.Complete() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(clients), func(client string) bool { return len(j.byClient[client]) > 0 })
}

// traitsOfClients returns the fields in which a namespace's logs name a client.
func (j *Judge) traitsOfClients(scope logs.Scope) []logs.Trait {
	if j.Logging(scope.Namespaces[0], "").Proxied {
		return []logs.Trait{logs.ByClient, logs.ByForwardedClient}
	}
	return []logs.Trait{logs.ByClient}
}

func (j *Judge) readEvents(ctx context.Context, scope logs.Scope, clients []string) (clientLogs, error) {
	var d clientLogs
	for _, trait := range j.traitsOfClients(scope) {
		page, err := logs.Events.Read(ctx, j.gatherer.View.XC, scope.Where(logs.Is("type", logs.TypeWAF)).Among(trait, clients...), 0)
		if err != nil {
			return d, err
		}
		d.events = append(d.events, page.Records...)
	}
	return d, nil
}

// readRecords reads the newest records of some clients. If they have more, XC counts them.
func (j *Judge) readRecords(ctx context.Context, scope logs.Scope, clients []string) (clientLogs, error) {
	var d clientLogs
	more := false
	for i, trait := range j.traitsOfClients(scope) {
		page, err := logs.AccessLogs.Read(ctx, j.gatherer.View.XC, scope.Among(trait, clients...), 0)
		if err != nil {
			return d, err
		}
		more = more || (i == 0 && page.Sampled())
		for _, a := range page.Records {
			// A record that names its sender in both fields is in both pages.
			if i == 0 || !slices.Contains(clients, evidence.ClientOf(a.IP)) {
				d.records = append(d.records, a)
			}
		}
	}
	if !more {
		return d, nil
	}
	err := fanout.All(func() (err error) {
		d.use, err = countUse(ctx, j.gatherer, useIn(scope).WithoutEvents(), clients)
		return err
	}, func() (err error) {
		const maxCounts = 3
		d.paces = map[string]pace{}
		_, err = j.countPaces(ctx, scope, clients, d.paces, maxCounts)
		return err
	})
	return d, err
}

// countPaces divides each client's requests by the minutes in which any of the clients was active.
// One old customer among them would so hide a flood, so those with enough requests for a flood are
// counted again in smaller groups. It returns how many counts are left.
func (j *Judge) countPaces(ctx context.Context, scope logs.Scope, clients []string, paces map[string]pace, countsLeft int) (int, error) {
	by := logs.Breakdown{Traits: []logs.Trait{logs.ByClient}, Step: time.Minute}
	counts, err := j.gatherer.View.Count(ctx, logs.AccessLogs.Source, scope.Among(logs.ByClient, clients...), by)
	countsLeft--
	if err != nil || len(counts.Timeline) == 0 {
		return countsLeft, err
	}
	requests := map[string]float64{}
	for _, g := range counts.Groups[logs.ByClient.Name] {
		requests[evidence.ClientOf(string(g.Value))] += float64(g.Count) / j.Logging(scope.Namespaces[0], "").SampleRate
	}
	if len(clients) == 1 { // XC lists only the largest hundred addresses of a /64
		requests[clients[0]] = float64(counts.Total) / j.Logging(scope.Namespaces[0], "").SampleRate
	}
	minutes := float64(len(counts.Timeline)) * counts.Step.Minutes()
	since := counts.Timeline[0].Start
	var large []string
	for _, client := range clients {
		paces[client] = pace{requests[client] / minutes, since}
		if requests[client] >= floodRate {
			large = append(large, client)
		}
	}
	if len(clients) == 1 || len(large) == 0 || counts.Timeline[len(counts.Timeline)-1].Start.Sub(since) < logs.Day {
		return countsLeft, nil
	}
	slices.SortStableFunc(large, func(a, b string) int { return cmp.Compare(requests[b], requests[a]) })
	size := len(large)
	if size == len(clients) {
		size = (size + 1) / 2
	}
	for group := range slices.Chunk(large, size) {
		if countsLeft > 0 && err == nil {
			countsLeft, err = j.countPaces(ctx, scope, group, paces, countsLeft)
		}
	}
	return countsLeft, err
}

// clientsIn works out the roles of some addresses' clients from the judge's evidence and their logs.
func (j *Judge) clientsIn(d clientLogs, addresses []string) map[string]Client {
	clients := clientsOf(addresses)
	activities := make(map[string]*activity, len(clients))
	for _, client := range clients {
		activities[client] = newActivity()
	}
	detections := j.detectionsOf(clients, d.events)
	hasRecords := set{}
	for _, record := range d.records {
		if !j.traffic.Has(record.Namespace, record.LoadBalancer) {
			continue
		}
		sender := j.Sender(record.Request)
		if a := activities[sender]; a != nil {
			a.addRecord(record, len(detections[sender]) > 0)
			hasRecords[sender] = true
		}
		direct := evidence.ClientOf(record.IP)
		if a := activities[direct]; a != nil && record.ForwardedFor().IsValid() {
			a.proxy = a.proxy || sender != direct
			if isServed(record) && isUse(record.Request) && !record.HasEvent {
				a.behind[record.ForwardedFor().String()] = true
			}
		}
	}

	roles := make(map[string]Client, len(clients))
	for client, a := range activities {
		for _, s := range j.reported[client] {
			a.addBot(s.Record.Bot)
			counted := hasRecords[client] && len(detections[client]) == 0
			if !counted && isUse(s.Record.Request) {
				a.addUse(s.Record.Request, s.Count)
			}
		}
		a.use = max(a.use, d.use[client], j.countedUse(client))
		for _, r := range detections[client] {
			a.addDetection(r, j.rule(r))
		}
		if p, counted := d.paces[client]; counted {
			a.countedRate = p.perMinute
			a.span.Add(p.since)
		}
		roles[client] = a.client(client)
	}
	byAddress := make(map[string]Client, len(addresses))
	for _, address := range addresses {
		byAddress[address] = cmp.Or(roles[evidence.ClientOf(address)], Client{Role: Unknown})
	}
	return byAddress
}

func (j *Judge) countedUse(client string) int {
	records := 0
	for _, u := range j.usage {
		records += u.records[client]
	}
	return records
}

// detectionsOf returns the detections of each client, among the judge's own and some more.
func (j *Judge) detectionsOf(clients []string, more []logs.Event) map[string][]*request {
	detections := map[string][]*request{}
	exploits := map[string]bool{}
	for i := range more {
		if IsDetection(more[i]) {
			r := j.requestOf(&more[i], 1, exploits)
			detections[r.client] = append(detections[r.client], r)
		}
	}
	for _, client := range clients {
		if own := j.byClient[client]; own != nil {
			detections[client] = own
		}
	}
	return detections
}
