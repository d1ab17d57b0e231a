package rules

// The codes of the risks that follow from a change to the configuration. Programs rely on
// them, so one never changes its name or its meaning. docs/WRITES.md lists them.
const (
	OnlyMonitors       = "only_monitors"
	WAFOff             = "waf_off"
	WeakerFirewall     = "weaker_firewall"
	MasksLess          = "masks_less"
	BroadExclusion     = "broad_exclusion"
	ExcludesUnclear    = "excludes_unclear"
	RuleTakesOver      = "rule_takes_over"
	UnblocksClient     = "unblocks_client"
	BlocksNetwork      = "blocks_network"
	BlocksPrivateRange = "blocks_private_range"
	TrustsClient       = "trusts_client"
	AllowsRequests     = "allows_requests"
	LoosensRateLimit   = "loosens_rate_limit"
	DeniesByDefault    = "denies_by_default"
	DetachesPolicy     = "detaches_policy"
	PolicyRelaxesWAF   = "policy_relaxes_waf"
	ChangesPrefixSet   = "changes_prefix_set"
	ProtectionOff      = "protection_off"
	MayStopClients     = "may_stop_clients"
	TakesEffectAtOnce  = "takes_effect_at_once"
	DeletesObject      = "deletes_object"
	UnsafeOrder        = "unsafe_order"
	UsersUnknown       = "users_unknown"
	Unreadable         = "unreadable"
	UnjudgedChange     = "unjudged_change"
)
