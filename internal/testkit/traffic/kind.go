package traffic

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// A Label is the truth about a request that the WAF would stop.
type Label string

// The labels.
const (
	Legitimate Label = "legitimate"
	Attack     Label = "attack"
)

// Labelled is a request that a default firewall would stop, and the truth about it.
type Labelled struct {
	sim.Visit
	Label Label
}

// A Kind is one sort of false positive, attack or noise.
type Kind struct {
	Name string
	// Label is that of its requests. A legitimate kind may have attacks mixed in.
	Label Label

	write func(*scene)
}

// Kinds returns every kind: the false positives, then the attacks and noise.
func Kinds() []Kind {
	return slices.Concat(
		peopleKinds, programKinds, browserKinds, integrationKinds, featureKinds, workflowKinds, sectorKinds, everydayKinds, ticketKinds,
		attackKinds, intrusionKinds, exploitKinds, campaignKinds, backgroundKinds, incidentKinds,
	)
}

// Planted is the requests of a kind on one site.
type Planted struct {
	// Visits are to be sent. Besides Labelled, they have what else their clients do.
	Visits   []sim.Visit
	Labelled []Labelled
}

// Plant writes a kind's requests for this site. Another seed gives other clients, times
// and random names, as another week would. The site's Scale does not multiply them.
func (s *Site) Plant(kind Kind, seed string) Planted {
	scene := &scene{site: s, random: seeded(kind.Name + seed), label: kind.Label}
	kind.write(scene)
	var planted Planted
	for i, r := range scene.requests {
		r.ID = requestID(kind.Name+seed, i)
		r.Rating = rating(r.Visit)
		visit := s.routed(r.Visit)
		planted.Visits = append(planted.Visits, visit)
		if len(r.Signatures)+len(r.Violations) > 0 || r.Bot.Class == "malicious" {
			planted.Labelled = append(planted.Labelled, Labelled{visit, r.label})
		}
	}
	return planted
}
