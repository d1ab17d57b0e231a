package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const maxReleases = 5

type signaturesArgs struct {
	LoadBalancer string `json:"load_balancer,omitempty"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
}

type signaturesVersion struct {
	// Version is the newest release's date, since XC numbers none.
	Version      string `json:"latest_release"`
	LoadBalancer string `json:"load_balancer"`
	// Staged is nil if it could not be read. Staged signatures log, and do not block.
	Staged   *signatureSet      `json:"staged_on_load_balancer,omitempty"`
	Releases []signatureRelease `json:"releases"`
}

type signatureRelease struct {
	Date    string       `json:"date"`
	Added   signatureSet `json:"added"`
	Updated signatureSet `json:"updated"`
}

type signatureSet struct {
	Count int              `json:"count"`
	IDs   logs.Few[string] `json:"ids,omitempty"`
}

func newSignatureSet(ids []string) signatureSet { return signatureSet{len(ids), ids} }

func getSignaturesVersion(ctx context.Context, call *tool.Call, in signaturesArgs) (signaturesVersion, error) {
	lb, err := signaturesHost(ctx, call, in)
	if err != nil {
		return signaturesVersion{}, err
	}
	releases, err := readSignatureReleases(ctx, call, catalog.ReleasedSignatures, lb)
	if err != nil {
		return signaturesVersion{}, err
	}
	result := signaturesVersion{Version: "unknown", LoadBalancer: lb.ID(), Releases: releases[:min(len(releases), maxReleases)]}
	if len(releases) > 0 {
		result.Version = releases[0].Date
	}
	if staged, err := readSignatureReleases(ctx, call, catalog.ActiveStagedSignatures, lb); err != nil {
		call.Missed(lb.Namespace, "the staged signatures", err)
	} else {
		var ids []string
		for _, release := range staged {
			ids = slices.Concat(ids, release.Added.IDs, release.Updated.IDs)
		}
		slices.Sort(ids)
		result.Staged = new(newSignatureSet(slices.Compact(ids)))
	}
	return result, nil
}

// signaturesHost returns the load balancer that was named, or else any with a WAF:
// XC tells of releases only through one.
func signaturesHost(ctx context.Context, call *tool.Call, in signaturesArgs) (xc.Object, error) {
	if in.LoadBalancer != "" {
		return call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	}
	all, err := call.ListSpecs(ctx, catalog.HTTPLoadBalancer, in.Namespace)
	if err != nil {
		return xc.Object{}, err
	}
	for _, lb := range all {
		var spec waap.LoadBalancer
		if lb.Decode(&spec) == nil && spec.Firewall != nil {
			return lb, nil
		}
	}
	return xc.Object{}, fault.Invalid("XC tells of signature releases only through a load balancer, and none that could be read has a WAF").
		Then("name one in load_balancer")
}

// readSignatureReleases returns the newest first.
func readSignatureReleases(ctx context.Context, call *tool.Call, op catalog.Op, lb xc.Object) ([]signatureRelease, error) {
	var reply struct {
		Releases []struct {
			Date    string   `json:"release_date"`
			Added   []string `json:"added_signature_ids"`
			Updated []string `json:"updated_signature_ids"`
		} `json:"release_signatures"`
	}
	err := call.XC.Query(ctx, virtualHostQuery(op, lb, "the signature releases"), &reply)
	releases := make([]signatureRelease, len(reply.Releases))
	for i, r := range reply.Releases {
		releases[i] = signatureRelease{r.Date, newSignatureSet(r.Added), newSignatureSet(r.Updated)}
	}
	slices.SortFunc(releases, func(a, b signatureRelease) int { return cmp.Compare(b.Date, a.Date) })
	return releases, err
}

func virtualHostQuery(op catalog.Op, lb xc.Object, what string) xc.Query {
	return xc.Query{Op: op, Namespace: lb.Namespace, Name: waap.VirtualHostPrefix + lb.Name, About: what + " of " + lb.ID()}
}
