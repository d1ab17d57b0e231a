package triage

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Judge rules on the requests and clients of some traffic. It counts clients and not
// requests, so no flood changes what is thought of anyone else. Its methods may be called
// concurrently.
type Judge struct {
	// Events are the firewalls' events that it rests on.
	Events evidence.Set[logs.Event]
	*Survey

	gatherer *evidence.Gatherer
	traffic  evidence.Traffic
	families families
	// usage is by namespace.
	usage map[string]usage
	// senders has what each client did on each site, and records the same for each cause there.
	senders map[senderKey]*sender
	records map[causeKey]*causeRecord
	// byClient has the detections of each client, and reported has its other events.
	byClient map[string][]*request
	reported map[string][]evidence.Sample[logs.Event]
}

// Gather reads what the firewalls of some traffic detected, and whether a sample of each
// cause's clients use the site. A call does that only once.
func Gather(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) (*Judge, error) {
	const maxBatches = 4
	return evidence.Remember(g, fmt.Sprint("judge ", t), func() (*Judge, error) {
		var events evidence.Set[logs.Event]
		var survey *Survey
		err := fanout.All(func() (err error) {
			events, err = g.WAFEvents(ctx, t)
			return err
		}, func() error {
			survey = SurveyOf(ctx, g, t)
			return nil
		})
		if err != nil {
			return nil, err
		}
		return newJudge(ctx, g, t, events, survey, maxBatches), nil
	})
}

// GatherBriefly is [Gather] with few requests, for a look at many namespaces. It looks up fewer
// clients, so on a site with many causes more of them stay unclear.
func GatherBriefly(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) (*Judge, error) {
	return evidence.Remember(g, fmt.Sprint("glance ", t), func() (*Judge, error) {
		events, err := g.WAFEventsBriefly(ctx, t)
		if err != nil {
			return nil, err
		}
		var namespaces []string
		for _, s := range events.Samples {
			if IsDetection(s.Record) && !slices.Contains(namespaces, s.Record.Namespace) {
				namespaces = append(namespaces, s.Record.Namespace)
			}
		}
		return newJudge(ctx, g, t, events, SurveyOf(ctx, g, t.Within(namespaces)), 1), nil
	})
}

// WithoutEvents returns a judge that knows of no event, for when they cannot be read.
func WithoutEvents(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) *Judge {
	return newJudge(ctx, g, t, evidence.Set[logs.Event]{}, SurveyOf(ctx, g, t), 0)
}

func newJudge(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic, events evidence.Set[logs.Event], survey *Survey, maxBatches int) *Judge {
	j := &Judge{
		Events: events, Survey: survey, gatherer: g, traffic: t,
		usage:    map[string]usage{},
		senders:  map[senderKey]*sender{},
		records:  map[causeKey]*causeRecord{},
		byClient: map[string][]*request{},
		reported: map[string][]evidence.Sample[logs.Event]{},
	}
	requests := j.splitEvents()
	j.families = findFamilies(requests)
	for _, r := range requests {
		j.mergeFamilies(r)
		j.addRequest(r)
	}
	usages := fanout.Map(t.Scopes(), func(scope logs.Scope) (usage, error) {
		return readUsage(ctx, g, survey, scope, j.clientsToLookUp(scope.Namespaces[0]), maxBatches), nil
	})
	for _, r := range usages {
		j.usage[r.Item.Namespaces[0]] = r.Value
	}

	// Each of these steps needs the one before it for every client and cause.
	for _, s := range j.senders {
		j.noteUse(s)
		s.weigh()
	}
	for _, record := range j.records {
		record.weigh(j)
	}
	j.weighSiblings()
	return j
}

// splitEvents returns the detections, and files the other events under their clients.
func (j *Judge) splitEvents() []*request {
	var requests []*request
	exploits := map[string]bool{}
	for i := range j.Events.Samples {
		s := &j.Events.Samples[i]
		client := j.Sender(s.Record.Request)
		if IsDetection(s.Record) {
			requests = append(requests, newRequest(&s.Record, s.Count, client, exploits))
		} else {
			j.reported[client] = append(j.reported[client], *s)
		}
	}
	return requests
}

func (j *Judge) mergeFamilies(r *request) {
	for i := range r.hits {
		r.hits[i].Cause = j.families.merge(r.hits[i].Cause)
	}
}

// addRequest adds a request to what is known of its client and its causes.
func (j *Judge) addRequest(r *request) {
	j.byClient[r.client] = append(j.byClient[r.client], r)
	key := senderKey{siteOf(r.Request), r.client}
	if j.senders[key] == nil {
		j.senders[key] = newSender(key)
	}
	j.senders[key].add(r)
	for _, h := range r.hits {
		at := causeKey{key.site, h.Cause}
		if j.records[at] == nil {
			j.records[at] = &causeRecord{causeKey: at}
		}
		j.records[at].requests = append(j.records[at].requests, r)
	}
}

// clientsToLookUp returns a namespace's clients in the order in which to ask whether they use
// the site: one from each cause in turn, so that each cause gets its sample. Within a cause,
// the clients that look most like customers come first. Plain attackers are left out.
func (j *Judge) clientsToLookUp(namespace string) []string {
	type candidate struct {
		client       string
		points, turn int
	}
	var all []candidate
	for key, record := range j.records {
		if key.namespace != namespace {
			continue
		}
		best := map[string]int{}
		for _, r := range record.requests {
			points, seen := best[r.client]
			own := r.contentPoints()
			if !seen || own > points {
				best[r.client] = own
			}
		}
		var clients []candidate
		for client, points := range best {
			if points >= attackPoints-2 && client != "" {
				clients = append(clients, candidate{client: client, points: min(0, points+1)})
			}
		}
		slices.SortFunc(clients, func(a, b candidate) int {
			return cmp.Or(b.points-a.points, cmp.Compare(arbitraryOrder(a.client), arbitraryOrder(b.client)))
		})
		for turn := range clients {
			clients[turn].turn = turn
		}
		all = append(all, clients...)
	}
	// A scanner trips many causes, so suspects wait until the others have had several turns.
	const turnsForEachPoint = 10
	delayedTurn := func(c candidate) int { return c.turn - turnsForEachPoint*c.points }
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(delayedTurn(a)-delayedTurn(b), cmp.Compare(a.client, b.client))
	})
	listed := set{}
	var clients []string
	for _, c := range all {
		if !listed[c.client] {
			listed[c.client] = true
			clients = append(clients, c.client)
		}
	}
	return clients
}

// arbitraryOrder gives clients an order that is arbitrary, and the same in every call.
func arbitraryOrder(client string) uint32 { return crc32.ChecksumIEEE([]byte(client)) }

// noteUse tells a sender what the access log says of it.
func (j *Judge) noteUse(s *sender) {
	s.useRecords, s.lookedUp = j.usage[s.namespace].of(s.client)
	s.useRecords += j.reportedUse(s.client)
	s.logging = j.Logging(s.namespace, s.loadBalancer)
}

// reportedUse counts a client's use of the site in requests for which XC only reported it as a bot.
func (j *Judge) reportedUse(client string) int {
	records := 0
	for _, s := range j.reported[client] {
		if isUse(s.Record.Request) {
			records += s.Count
		}
	}
	return records
}

// weighSiblings weighs again the causes that share an input with a false positive.
// One rich text field trips many signatures, and some of them only once.
func (j *Judge) weighSiblings() {
	type input struct {
		site
		input   logs.Text
		pattern string
	}
	inputOf := func(record *causeRecord, r *request) input {
		if record.SentEverywhere() {
			return input{site: record.site, input: record.Input}
		}
		return input{record.site, record.Input, r.pattern}
	}
	ordinary := map[input]bool{}
	for _, record := range slices.Concat(slices.Collect(maps.Values(j.records)), j.wholeFields()) {
		if record.ordinary && record.Input != "" && !record.inURL() {
			for _, r := range record.plausible {
				ordinary[inputOf(record, r)] = true
			}
		}
	}
	for _, record := range j.records {
		if !record.ordinary && slices.ContainsFunc(record.plausible, func(r *request) bool { return ordinary[inputOf(record, r)] }) {
			record.hasOrdinarySibling = true
			record.weigh(j)
		}
	}
}

// wholeFields judges each field of a form that has several causes as if it had one. Every
// cause of a field for code may have too few clients, while together they have enough.
func (j *Judge) wholeFields() []*causeRecord {
	byField := map[causeKey][]*causeRecord{}
	for key, record := range j.records {
		if key.inForm() && key.InputName() != "" {
			key.Cause = Cause{Input: key.Input}
			byField[key] = append(byField[key], record)
		}
	}
	var fields []*causeRecord
	for key, records := range byField {
		if len(records) == 1 {
			continue
		}
		field := &causeRecord{causeKey: key}
		listed := map[*request]bool{}
		for _, record := range records {
			for _, r := range record.requests {
				if !listed[r] {
					listed[r] = true
					field.requests = append(field.requests, r)
				}
			}
		}
		slices.SortFunc(field.requests, func(a, b *request) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
		field.weigh(j)
		fields = append(fields, field)
	}
	return fields
}

// requestOf prepares an event that may not be among the judge's own.
func (j *Judge) requestOf(e *logs.Event, count int, exploits map[string]bool) *request {
	r := newRequest(e, count, j.Sender(e.Request), exploits)
	j.mergeFamilies(r)
	return r
}

// senderOf returns what is known of a request's client. For one that sampling left out,
// that is just the request.
func (j *Judge) senderOf(r *request) *sender {
	key := senderKey{siteOf(r.Request), r.client}
	known := j.senders[key]
	hasSameCause := func(own *request) bool { return own.hits[0].Cause == r.hits[0].Cause }
	if known != nil && slices.ContainsFunc(known.requests, hasSameCause) {
		return known
	}
	s := newSender(key)
	s.add(r)
	j.noteUse(s)
	s.weigh()
	return s
}

// recordOf returns what is known of one cause of a request.
func (j *Judge) recordOf(r *request, cause Cause) *causeRecord {
	key := causeKey{siteOf(r.Request), cause}
	if record := j.records[key]; record != nil {
		return record
	}
	record := &causeRecord{causeKey: key, requests: []*request{r}}
	record.weigh(j)
	return record
}

// Request rules on the request that raised a firewall's event. The ruling is empty if the
// event is no detection.
func (j *Judge) Request(e logs.Event) Ruling {
	if !IsDetection(e) {
		return Ruling{}
	}
	return j.rule(j.requestOf(&e, 1, map[string]bool{}))
}

// Causes is [Causes] with the names that change merged as far as the judge's events show.
func (j *Judge) Causes(e logs.Event) []Cause {
	causes := Causes(e)
	for i, cause := range causes {
		causes[i] = j.families.merge(cause)
	}
	return causes
}

// OtherClients returns how many other clients trip the rarest of a request's causes.
func (j *Judge) OtherClients(e logs.Event) int {
	r := j.requestOf(&e, 1, map[string]bool{})
	var counts []int
	for _, h := range r.hits {
		others := set{}
		for _, other := range j.recordOf(r, h.Cause).requests {
			others[other.client] = true
		}
		delete(others, r.client)
		counts = append(counts, len(others))
	}
	return slices.Min(counts)
}

// rule gives a request the judgement of its causes, unless it speaks against that itself.
// All of them must be false positives for it to be one: an attack must not hide behind one.
func (j *Judge) rule(r *request) Ruling {
	q := subject{request: r, sender: j.senderOf(r)}
	for _, hit := range r.hits {
		record := j.recordOf(r, hit.Cause)
		if q.cause == nil || record.score.points < q.cause.score.points {
			q.cause = record
		}
	}
	ruling := Ruling{Judgement: Unclear, Cause: q.cause.ID(), Suspect: q.isSuspect(), Alone: q.isAlone()}
	objection := q.objection()
	//guard:judge-objection objection == "" => true
	if q.cause.ordinary && objection == "" {
		ruling.Judgement = FalsePositive
		ruling.Why = q.cause.score.why()
		return ruling
	}
	own := weigh(requestSignals, q)
	switch {
	case own.points <= attackPoints:
		ruling.Judgement = Attack
		ruling.Why = own.whyAgainst()
	case q.cause.ordinary:
		ruling.Why = "its cause is a likely false positive, but " + objection
	case ruling.Suspect:
		ruling.Why = own.whyUnclear()
	default:
		ruling.Why = q.cause.score.whyUnclear() + q.cause.caveat()
	}
	ruling.Stray = ruling.Judgement == Unclear && q.isStray()
	return ruling
}

// MayHideCustomers reports whether the unread records that a sample stands for could hold
// ordinary use that no sample shows.
func (j *Judge) MayHideCustomers(s evidence.Sample[logs.Event]) bool {
	if s.Flood == nil || !IsDetection(s.Record) {
		return false
	}
	r := j.requestOf(&s.Record, s.Count, map[string]bool{})
	switch {
	case r.Status == 404 && r.Outcome != logs.Blocked:
		return false
	case s.Flood.Client != "":
		return !s.Flood.Representative && (j.senderOf(r).usesSite || j.rule(r).Judgement != Attack)
	}
	// In a form, only the rating tells a crowd's events from those of the customers among them.
	return r.any(Cause.inForm) && r.rating() < highRating && j.rule(r).Judgement == Attack
}
