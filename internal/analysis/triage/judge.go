package triage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Ruling is a judgement with the evidence for it.
type Ruling struct {
	Judgement Judgement `json:"judgement,omitempty"`
	Why       string    `json:"why,omitempty"`
}

// A Judge rules on requests by what all clients of their site did. It counts clients
// and not requests, so no flood changes what is thought of anyone else. Once made, it
// may be used side by side.
type Judge struct {
	// Events are those that [Gather] read.
	Events evidence.Set[logs.Event]

	standings map[string]evidence.Standing
	requests  []*request
	clients   map[clientKey]*client
	// everyone has all who trip in each place, and in each [Place.anyPath]. harmless has
	// only the requests that nothing speaks against, and customers those from served clients.
	everyone, harmless, customers map[Place]*crowd
	// senders has the clients that sent each value to each place.
	senders map[trip]*crowd
	// attackers has the evidence against each address that sent an attack.
	attackers map[string]string
}

// New returns a judge of some events, of which it heeds the firewalls'. A client with no
// standing is neither ordinary nor a stranger, so fewer rulings are then definite.
// Subjects are events that will be asked about, in case the samples lack them.
func New(samples []evidence.Sample[logs.Event], standings map[string]evidence.Standing, subjects ...logs.Event) *Judge {
	j, samples := &Judge{standings: standings}, withSubjects(samples, subjects)
	exploits := map[string]bool{}
	for i := range samples {
		if s := &samples[i]; s.Record.Type == logs.TypeWAF {
			j.requests = append(j.requests, newRequest(&s.Record, s.Count, exploits))
		}
	}
	j.weigh()
	return j
}

// Gather reads all that the firewalls of some traffic detected, and what the access logs
// say of the clients. Subjects are as for [New].
func Gather(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic, subjects ...logs.Event) (*Judge, error) {
	set, err := g.WAFEvents(ctx, t)
	if err != nil {
		return nil, err
	}
	return judgeOf(ctx, g, t, set, subjects), nil
}

// SharedFloods returns the clients whose events were only sampled, and that are not shown
// to be mere attackers. What a partner or an office seldom does may be in no sample.
func (j *Judge) SharedFloods() (clients []string) {
	for _, f := range j.Events.Floods {
		mereAttacker := j.Attacked(f.Client) && !j.Ordinary(f.Client) && j.Standing(f.Client).Settled(true)
		if f.Client != "" && !mereAttacker && !slices.Contains(clients, f.Client) {
			clients = append(clients, f.Client)
		}
	}
	return clients
}

// GatherUnfolded is [Gather] with all that some flooding clients did: see [evidence.Gatherer.Unfold].
func GatherUnfolded(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic, clients []string) (*Judge, error) {
	set, err := g.Unfold(ctx, t, clients)
	if err != nil {
		return nil, err
	}
	return judgeOf(ctx, g, t, set, nil), nil
}

func judgeOf(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic, set evidence.Set[logs.Event], subjects []logs.Event) *Judge {
	j := New(set.Samples, map[string]evidence.Standing{}, subjects...)
	j.Events = set

	// One round settles a few hundred clients, and most sites need no more.
	const rounds = 5
	var asked []string
	for _, e := range subjects {
		asked = append(asked, e.IP)
	}
	asked = j.clientsInDoubt(asked, func(*request) bool { return true })
	for range rounds {
		answers := g.Standings(ctx, t, asked)
		maps.Copy(j.standings, answers)
		j.weigh()
		if !slices.ContainsFunc(asked, func(ip string) bool { return answers[ip].Known }) {
			break
		}
		asked = j.clientsInDoubt(nil, func(r *request) bool { return r.attack == "" })
	}
	return j
}

func withSubjects(samples []evidence.Sample[logs.Event], subjects []logs.Event) []evidence.Sample[logs.Event] {
	if len(subjects) == 0 {
		return samples
	}
	read := set{}
	for _, s := range samples {
		read[s.Record.ID] = true
	}
	samples = slices.Clip(samples)
	for _, e := range subjects {
		if e.Type == logs.TypeWAF && (read.add(e.ID) || e.ID == "") {
			samples = append(samples, evidence.Sample[logs.Event]{Record: e, Count: 1})
		}
	}
	return samples
}

// clientsInDoubt returns first, and then the senders of some requests whose standing is
// not known. Those with the lowest ratings lead, since they are likeliest to be customers.
func (j *Judge) clientsInDoubt(first []string, matters func(*request) bool) []string {
	byRating := slices.SortedStableFunc(slices.Values(j.requests), func(a, b *request) int { return cmp.Compare(a.Rating, b.Rating) })
	for _, r := range byRating {
		if matters(r) && !j.standings[r.IP].Known {
			first = append(first, r.IP)
		}
	}
	listed := set{"": true}
	return slices.DeleteFunc(first, func(ip string) bool { return !listed.add(ip) })
}

// weigh works out all that rulings rest on. Each pass needs the one before it whole.
func (j *Judge) weigh() {
	j.clients, j.attackers = map[clientKey]*client{}, map[string]string{}
	j.everyone, j.harmless, j.customers, j.senders = map[Place]*crowd{}, map[Place]*crowd{}, map[Place]*crowd{}, map[trip]*crowd{}
	for _, r := range j.requests {
		c := j.clientOf(r)
		j.clients[r.clientKey()] = c
		c.note(r)
		joinPlaces(j.everyone, r, c)
		for _, t := range r.trips {
			if t.value != "" {
				join(j.senders, t, r, t.value, c)
			}
		}
	}
	for _, r := range j.requests {
		if !j.usesSharedFeature(r) {
			j.clientOf(r).noteProbe(r)
		}
	}
	for _, r := range j.requests {
		c := j.clientOf(r)
		if r.attack = j.signOfAttack(r, c); r.attack != "" {
			c.attackAgents[r.UserAgent] = true
			j.attackers[r.IP] = cmp.Or(c.scans(), j.attackers[r.IP], r.attack)
		}
	}
	for _, r := range j.requests {
		if c := j.clientOf(r); r.attack == "" && j.doubt(r, c) == "" {
			joinPlaces(j.harmless, r, c)
			if c.Served > 0 {
				joinPlaces(j.customers, r, c)
			}
		}
	}
}

func (j *Judge) clientOf(r *request) *client {
	if c := j.clients[r.clientKey()]; c != nil {
		return c
	}
	return newClient(j.standings[r.IP])
}

// Request rules on the request that raised a firewall's event.
func (j *Judge) Request(e logs.Event) Ruling {
	r := newRequest(&e, 1, map[string]bool{})
	r.attack = j.signOfAttack(r, j.clientOf(r))
	return j.rule(r)
}

// Suspect reports whether a request, whatever the ruling, has a sign of an attack of its
// own, or comes from an address that sent one and serves no one else.
func (j *Judge) Suspect(e logs.Event) bool {
	return newRequest(&e, 1, map[string]bool{}).suspect() || (j.Attacked(e.IP) && !j.Ordinary(e.IP))
}

// Attacked reports whether any request from an address is judged an attack.
func (j *Judge) Attacked(ip string) bool { return j.attackers[ip] != "" }

// Client rules on an address: an attack if any of its requests is, and a false positive
// if all are. The ruling is empty if it tripped no firewall.
func (j *Judge) Client(ip string) (ruling Ruling) {
	if j.Attacked(ip) {
		return Ruling{Attack, j.attackers[ip]}
	}
	for _, r := range j.requests {
		if r.IP == ip && ruling.Judgement != Unclear {
			ruling = j.rule(r)
		}
	}
	return ruling
}

// Standing returns what the access logs say of a client that tripped a firewall.
func (j *Judge) Standing(ip string) evidence.Standing { return j.standings[ip] }

// Ordinary reports whether a client that tripped a firewall is known to be an ordinary one.
func (j *Judge) Ordinary(ip string) bool { return j.standings[ip].Ordinary(j.Attacked(ip)) }

// OtherClients returns how many others trip the rarest thing that a request did, in the same place.
func (j *Judge) OtherClients(e logs.Event) int {
	var counts []int
	for _, p := range Places(e) {
		counts = append(counts, j.everyone[p].besides(e.IP))
	}
	return slices.Min(counts)
}
