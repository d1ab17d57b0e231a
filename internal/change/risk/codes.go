package risk

// The codes of the risks that this package finds. Programs rely on them, so one never
// changes its name or its meaning. docs/WRITES.md lists them.
const (
	// These follow from the guarantees. Package rules has the other codes that follow from the configuration.
	BreaksGuarantee   = "breaks_guarantee"
	GuaranteeNotShown = "guarantee_not_shown"

	// These follow from recent traffic.
	StopsOrdinaryClients = "stops_ordinary_clients"
	FreesAttacks         = "frees_attacks"
	BlockingNotReady     = "blocking_not_ready"
	ImpactNotMeasured    = "impact_not_measured"
)
