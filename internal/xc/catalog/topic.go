package catalog

// Topic is a group of tools and kinds that is switched on or off as one.
type Topic string

// The topics. Core is always on.
const (
	Core            Topic = "core"
	LoadBalancing   Topic = "load_balancing"
	WAF             Topic = "waf"
	Policies        Topic = "policies"
	DDoS            Topic = "ddos"
	BotAndUsers     Topic = "bot_and_users"
	APISecurity     Topic = "api_security"
	NetworkSecurity Topic = "network_security"
	DNS             Topic = "dns"
	Observability   Topic = "observability"
	EventsLogs      Topic = "events_logs"
	Posture         Topic = "posture"
)

// Topics returns every topic, Core first.
func Topics() []Topic {
	return []Topic{
		Core, LoadBalancing, WAF, Policies, DDoS, BotAndUsers,
		APISecurity, NetworkSecurity, DNS, Observability, EventsLogs, Posture,
	}
}
