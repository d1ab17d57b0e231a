package waap

// RouteObject is the spec of a route, to which a load balancer's custom route refers.
type RouteObject struct {
	Routes []struct {
		WAF struct {
			Own struct {
				Firewalls []Reference `json:"app_firewall"`
			} `json:"app_firewall"`
			Disable *Marker `json:"disable_waf"`
		} `json:"waf_type"`
		ExclusionPolicy *Reference `json:"waf_exclusion_policy"`
	} `json:"routes"`
}

// A WeightedPool is one of the origins to which a route sends requests.
type WeightedPool struct {
	// Pool is nil where the origin is a cluster.
	Pool *Reference `json:"pool"`
}
