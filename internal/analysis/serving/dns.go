package serving

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// DNS is where a load balancer's domains should point.
type DNS struct {
	LoadBalancer string   `json:"load_balancer"`
	Domains      []string `json:"domains"`
	State        string   `json:"state,omitempty"`
	CNAME        string   `json:"cname_target,omitempty"`
	Addresses    []string `json:"addresses"`
	// Records prove to the issuer of an automatic certificate who owns the domains.
	Records   []waap.DNSRecord `json:"certificate_records,omitempty"`
	CertState string           `json:"certificate_state,omitempty"`
	Note      string           `json:"note"`
}

// DNSOf returns what XC expects of a load balancer's DNS. It resolves no name.
func DNSOf(ctx context.Context, reader *xc.Reader, lb xc.Object) (DNS, error) {
	var spec listenerSpec
	if err := lb.Decode(&spec); err != nil {
		return DNS{}, err
	}
	target, err := reader.DNSTarget(ctx, lb.Ref)
	dns := DNS{
		LoadBalancer: lb.ID(),
		Domains:      spec.Domains,
		State:        spec.State,
		CNAME:        target.Host,
		Addresses:    []string{},
		Records:      spec.AutoCert.Records,
		CertState:    spec.CertState,
		Note:         "This is where DNS should point. No name was resolved.",
	}
	for _, address := range target.Addresses {
		dns.Addresses = append(dns.Addresses, address.IP)
	}
	if dns.CNAME == "" && len(dns.Addresses) == 0 {
		dns.Note = "XC gives no target for it: it may not be advertised on the internet, or not be ready."
	}
	return dns, err
}
