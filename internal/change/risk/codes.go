package risk

// The codes of the risks that this package finds. Programs rely on them, so one never
// changes its name or its meaning. docs/WRITES.md lists them.
const (
	// These follow from the configuration.
	OnlyMonitors       = "only_monitors"
	WAFOff             = "waf_off"
	WeakerFirewall     = "weaker_firewall"
	MasksLess          = "masks_less"
	BroadExclusion     = "broad_exclusion"
	RuleTakesOver      = "rule_takes_over"
	UnblocksClient     = "unblocks_client"
	BlocksNetwork      = "blocks_network"
	BlocksPrivateRange = "blocks_private_range"
	TrustsClient       = "trusts_client"
	LoosensRateLimit   = "loosens_rate_limit"
	DeniesByDefault    = "denies_by_default"
	DetachesPolicy     = "detaches_policy"
	PolicyRelaxesWAF   = "policy_relaxes_waf"
	ChangesPrefixSet   = "changes_prefix_set"
	TakesEffectAtOnce  = "takes_effect_at_once"
	Unreadable         = "unreadable"
	UnjudgedChange     = "unjudged_change"
	BreaksGuarantee    = "breaks_guarantee"
	GuaranteeNotShown  = "guarantee_not_shown"

	// These follow from recent traffic.
	StopsOrdinaryClients = "stops_ordinary_clients"
	FreesAttacks         = "frees_attacks"
	BlockingNotReady     = "blocking_not_ready"
	ImpactNotMeasured    = "impact_not_measured"
)
