package triage

import (
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// clientLogs are what was read about some clients, beyond the judge's own evidence.
type clientLogs struct {
	records []logs.Access
	// events are theirs, if the judge's are only a sample.
	events []logs.Event
	// use and paces come from XC's counts, where the clients have more records than were read.
	use   map[string]int
	paces map[string]pace
}

func (l *clientLogs) join(other clientLogs) {
	l.records = append(l.records, other.records...)
	l.events = append(l.events, other.events...)
	for client, records := range other.use {
		l.use[client] += records
	}
	maps.Copy(l.paces, other.paces)
}

// A clientReader reads one log for some clients, in one namespace.
type clientReader func(ctx context.Context, scope logs.Scope, clients []string) (clientLogs, error)

// readClientLogs reads both logs for the first two hundred or so of some clients.
func (j *Judge) readClientLogs(ctx context.Context, traffic evidence.Traffic, clients []string) clientLogs {
	type search struct {
		read    clientReader
		scope   logs.Scope
		clients []string
	}
	var searches []search
	addSearches := func(read clientReader, about []string) {
		batches := firstBatches(about, fullLookUps)
		for _, scope := range traffic.Scopes() {
			for _, batch := range batches {
				searches = append(searches, search{read, scope, batch})
			}
		}
	}
	addSearches(j.readRecords, clients)
	addSearches(j.readEvents, j.mayHaveUnreadEvents(clients))

	results := fanout.Map(searches, func(s search) (clientLogs, error) { return s.read(ctx, s.scope, s.clients) })
	all := clientLogs{use: map[string]int{}, paces: map[string]pace{}}
	for _, result := range results {
		j.gatherer.View.Tolerate(result.Item.scope.Namespaces[0], "the logs that show who some clients are", result.Err)
		all.join(result.Value)
	}
	return all
}

// mayHaveUnreadEvents returns those of some clients that sampling may have left out of the judge's events.
func (j *Judge) mayHaveUnreadEvents(clients []string) []string {
	isFromManyClients := func(f *evidence.Flood) bool { return f.Client == "" }
	if j.Events.Complete() && !slices.ContainsFunc(j.Events.Floods, isFromManyClients) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(clients), func(client string) bool { return len(j.detections[client]) > 0 })
}

func (j *Judge) isProxied(scope logs.Scope) bool { return j.Logging(scope.Namespaces[0], "").Proxied }

// readEvents reads the newest firewall events of some clients.
func (j *Judge) readEvents(ctx context.Context, scope logs.Scope, clients []string) (clientLogs, error) {
	fields := []logs.Trait{logs.ByClient}
	if j.isProxied(scope) {
		fields = append(fields, logs.ByForwardedClient)
	}
	scope = scope.Where(logs.Is("type", logs.TypeWAF))
	var read clientLogs
	for _, field := range fields {
		page, err := logs.Events.Read(ctx, j.gatherer.View.XC, scope.Among(field, clients...), newestPage)
		if err != nil {
			return read, err
		}
		read.events = append(read.events, page.Records...)
	}
	return read, nil
}

// readRecords reads the newest access log records of some clients. If they have more, XC counts them.
func (j *Judge) readRecords(ctx context.Context, scope logs.Scope, clients []string) (clientLogs, error) {
	direct, err := logs.AccessLogs.Read(ctx, j.gatherer.View.XC, scope.Among(logs.ByClient, clients...), newestPage)
	if err != nil {
		return clientLogs{}, err
	}
	read := clientLogs{records: direct.Records}
	if direct.Sampled() {
		err = j.addCounts(ctx, scope, clients, &read)
	}
	if err != nil || !j.isProxied(scope) {
		return read, err
	}
	forwarded, err := j.readForwardedRecords(ctx, scope, clients)
	read.records = append(read.records, forwarded...)
	return read, err
}

// addCounts has XC count the use and the pace of clients that have more records than a page holds.
func (j *Judge) addCounts(ctx context.Context, scope logs.Scope, clients []string, read *clientLogs) error {
	countEachUse := func() (err error) {
		read.use, err = countUse(ctx, j.gatherer, useIn(scope).WithoutEvents(), clients)
		return err
	}
	countEachPace := func() (err error) {
		read.paces, err = j.countPaces(ctx, scope, clients)
		return err
	}
	return fanout.All(countEachUse, countEachPace)
}

// readForwardedRecords reads the newest records that a proxy forwarded for some clients. XC cannot
// count by that field. So if busy clients fill the page, it reads another for those that they hide.
func (j *Judge) readForwardedRecords(ctx context.Context, scope logs.Scope, clients []string) ([]logs.Access, error) {
	const maxPages = 2
	var records []logs.Access
	unseen := slices.Clone(clients)
	for range maxPages {
		page, err := logs.AccessLogs.Read(ctx, j.gatherer.View.XC, scope.Among(logs.ByForwardedClient, unseen...), newestPage)
		if err != nil {
			return records, err
		}
		seen := set{}
		for _, a := range page.Records {
			seen[j.Sender(a.Request)] = true
			wasReadAsDirect := slices.Contains(clients, evidence.ClientOf(a.IP))
			if !wasReadAsDirect {
				records = append(records, a)
			}
		}
		unseen = slices.DeleteFunc(unseen, func(client string) bool { return seen[client] })
		if !page.Sampled() || len(unseen) == 0 {
			break
		}
	}
	return records, nil
}
