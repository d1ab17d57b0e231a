package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

type dnsInfo struct {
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

func getDNSInfo(ctx context.Context, call *tool.Call, in LoadBalancerArgs) (dnsInfo, error) {
	var spec served
	lb, err := call.DecodeLoadBalancer(ctx, in.Namespace, in.LoadBalancer, &spec)
	if err != nil {
		return dnsInfo{}, err
	}
	var reply struct {
		Info struct {
			Host      string `json:"host_name"`
			Addresses []struct {
				IP string `json:"ip_address"`
			} `json:"dns_info"`
		} `json:"dns_info"`
	}
	err = call.XC.Query(ctx, xc.Query{Op: catalog.DNSInfo, Namespace: lb.Namespace, Name: lb.Name, About: "the DNS information of " + lb.ID()}, &reply)
	info := dnsInfo{
		LoadBalancer: lb.ID(), Domains: spec.Domains, State: spec.State, CNAME: reply.Info.Host, Addresses: []string{},
		Records: spec.AutoCert.Records, CertState: spec.CertState,
		Note: "This is where DNS should point. No name was resolved.",
	}
	for _, address := range reply.Info.Addresses {
		info.Addresses = append(info.Addresses, address.IP)
	}
	if info.CNAME == "" && len(info.Addresses) == 0 {
		info.Note = "XC gives no target for it: it may not be advertised on the internet, or not be ready."
	}
	return info, err
}
