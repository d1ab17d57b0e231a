package triage

import (
	"cmp"
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Role says who the client of an address is, from what the judge has already read. It knows
// little of a client that raised no firewall's event: [Judge.Identify] asks XC for more.
func (j *Judge) Role(address string) Client {
	return j.rolesFrom(clientLogs{}, []string{address})[address]
}

// Roles is [Judge.Role] for several addresses, with records of the access log that the caller holds.
func (j *Judge) Roles(addresses []string, records []logs.Access) map[string]Client {
	return j.rolesFrom(clientLogs{records: records}, addresses)
}

// Identify says who the clients of some addresses are, each under its address as it was given.
// It reads the logs of the first two hundred or so, with one to four requests for each fifty,
// and knows the rest as [Judge.Role] does.
func (j *Judge) Identify(ctx context.Context, addresses []string) map[string]Client {
	read := j.readClientLogs(ctx, j.traffic, clientsOf(addresses))
	return j.rolesFrom(read, addresses)
}

// IdentifyIn is [Judge.Identify] by the logs of one namespace.
func (j *Judge) IdentifyIn(ctx context.Context, namespace string, addresses []string) map[string]Client {
	read := j.readClientLogs(ctx, j.traffic.Within([]string{namespace}), clientsOf(addresses))
	return j.rolesFrom(read, addresses)
}

// clientsOf returns the client of each address, once and in order.
func clientsOf(addresses []string) []string {
	var clients []string
	listed := set{}
	for _, address := range addresses {
		client := evidence.ClientOf(address)
		if client != "" && !listed[client] {
			listed[client] = true
			clients = append(clients, client)
		}
	}
	return clients
}

// rolesFrom works out the roles of some addresses' clients, from the judge's evidence and their logs.
func (j *Judge) rolesFrom(read clientLogs, addresses []string) map[string]Client {
	clients := clientsOf(addresses)
	activities := make(map[string]*activity, len(clients))
	for _, client := range clients {
		activities[client] = newActivity()
	}
	detections := j.detectionsOf(clients, read.events)
	j.addRecords(activities, read.records, detections)

	roles := make(map[string]Client, len(clients))
	for client, a := range activities {
		// The records of a client with no detection were all counted, even those that raised an event.
		reportsAreCounted := len(a.paths) > 0 && len(detections[client]) == 0
		for _, report := range j.reports[client] {
			a.addBot(report.Record.Bot)
			if !reportsAreCounted && isUse(report.Record.Request) {
				a.addUse(report.Record.Request, report.Count)
			}
		}
		a.use = max(a.use, read.use[client], j.countedUse(client))
		for _, r := range detections[client] {
			a.addDetection(r, j.rule(r))
		}
		if p, counted := read.paces[client]; counted {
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

// addRecords gives each record of the access log to the client that sent it, and to any that forwarded it.
func (j *Judge) addRecords(activities map[string]*activity, records []logs.Access, detections map[string][]*request) {
	for _, record := range records {
		if !j.traffic.Has(record.Namespace, record.LoadBalancer) {
			continue
		}
		client := j.Sender(record.Request)
		sender := activities[client]
		if sender != nil {
			sender.addPresence(record)
			isJudgedByItsEvent := record.HasEvent && len(detections[client]) > 0
			if !isJudgedByItsEvent {
				sender.addResult(record)
			}
		}
		forwarder := activities[evidence.ClientOf(record.IP)]
		if forwarder != nil && record.ForwardedFor().IsValid() {
			forwarder.addForwarded(record, j.Logging(record.Namespace, record.LoadBalancer))
		}
	}
}

// countedUse returns a client's requests that use the sites, as far as the judge has already counted them.
func (j *Judge) countedUse(client string) int {
	records := 0
	for _, u := range j.usage {
		records += u.records[client]
	}
	return records
}

// detectionsOf returns the detections of each client: the judge's own, or else those among some more events.
func (j *Judge) detectionsOf(clients []string, more []logs.Event) map[string][]*request {
	detections := map[string][]*request{}
	contents := contentCache{}
	for i := range more {
		if IsDetection(more[i]) {
			r := j.requestOf(&more[i], 1, contents)
			detections[r.client] = append(detections[r.client], r)
		}
	}
	for _, client := range clients {
		own := j.detections[client]
		if own != nil {
			detections[client] = own
		}
	}
	return detections
}
