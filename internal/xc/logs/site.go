package logs

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// LoadBalancerRef names the load balancer that logged the record.
func (s Sighting) LoadBalancerRef() object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: s.Namespace, Name: s.LoadBalancer}
}
