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

// A dossier is what was read about some clients, beyond the judge's own evidence.
type dossier struct {
	records []logs.Access
	// events are theirs, if the judge's are only a sample.
	events []logs.Event
	// use has XC's count of each client's requests that use the site, where the records are not all.
	use map[string]int
	// rates has a lower bound of each one's requests in a minute, and span is when they were all active.
	rates map[string]float64
	span  evidence.Span
}

// Role says who the client of an address is, from what the judge has already read. It knows
// little of a client that raised no firewall's event: [Judge.Identify] asks XC for more.
func (j *Judge) Role(address string) Client {
	return j.clientsIn(dossier{}, []string{address})[address]
}

// Roles is [Judge.Role] for several addresses, with records of the access log that the caller holds.
func (j *Judge) Roles(addresses []string, records []logs.Access) map[string]Client {
	return j.clientsIn(dossier{records: records}, addresses)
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
	all := dossier{use: map[string]int{}, rates: map[string]float64{}}
	clients := clientsOf(addresses)

	type question struct {
		scope   logs.Scope
		clients []string
		read    func(context.Context, logs.Scope, []string) (dossier, error)
	}
	var questions []question
	ask := func(about []string, read func(context.Context, logs.Scope, []string) (dossier, error)) {
		batches := logs.ByClient.Batches(about)
		for _, scope := range traffic.Scopes() {
			for _, batch := range batches[:min(len(batches), maxBatches)] {
				questions = append(questions, question{scope, batch, read})
			}
		}
	}
	ask(clients, j.readRecords)
	ask(j.mayHaveUnreadEvents(clients), j.readEvents)
	for _, r := range fanout.Map(questions, func(q question) (dossier, error) { return q.read(ctx, q.scope, q.clients) }) {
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

func (d *dossier) join(other dossier) {
	d.records = append(d.records, other.records...)
	d.events = append(d.events, other.events...)
	for client, records := range other.use {
		d.use[client] += records
	}
	maps.Copy(d.rates, other.rates)
	if !other.span.First.IsZero() {
		d.span.Add(other.span.First)
		d.span.Add(other.span.Last)
	}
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

func (j *Judge) readEvents(ctx context.Context, scope logs.Scope, clients []string) (dossier, error) {
	var d dossier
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
func (j *Judge) readRecords(ctx context.Context, scope logs.Scope, clients []string) (dossier, error) {
	var d dossier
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
		d.rates, d.span, err = j.countRates(ctx, scope, clients)
		return err
	})
	return d, err
}

// countRates divides each client's requests by the minutes in which any of the clients was active.
func (j *Judge) countRates(ctx context.Context, scope logs.Scope, clients []string) (map[string]float64, evidence.Span, error) {
	by := logs.Breakdown{Traits: []logs.Trait{logs.ByClient}, Step: time.Minute}
	counts, err := j.gatherer.View.Count(ctx, logs.AccessLogs.Source, scope.Among(logs.ByClient, clients...), by)
	var span evidence.Span
	for _, period := range counts.Timeline {
		span.Add(period.Start)
	}
	minutes := max(1, float64(len(counts.Timeline))*counts.Step.Minutes())
	rates := map[string]float64{}
	for _, g := range counts.Groups[logs.ByClient.Name] {
		if g.Count >= many {
			requests := float64(g.Count) / j.Logging(scope.Namespaces[0], "").SampleRate
			rates[evidence.ClientOf(string(g.Value))] += requests / minutes
		}
	}
	return rates, span, err
}

// clientsIn works out the roles of some addresses' clients from the judge's evidence and a dossier.
func (j *Judge) clientsIn(d dossier, addresses []string) map[string]Client {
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
		if rate, counted := d.rates[client]; counted {
			a.countedRate = rate
			a.span.Add(d.span.First)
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
