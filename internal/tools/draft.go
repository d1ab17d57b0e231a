package tools

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/impact"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// draft reads an object in order to change it.
func (e *Env) draft(ctx context.Context, ref object.Ref) (*edit.Draft, error) {
	e.Target = ref
	base, err := e.XC.Form(ctx, ref)
	base.Ref = ref // also when it does not exist
	return edit.Start(base, e.Now), err
}

// draftNamed is draft for the object that some arguments name.
func (e *Env) draftNamed(ctx context.Context, kind catalog.Kind, namespace, name Word) (*edit.Draft, error) {
	o, err := e.certain(e.findByName(ctx, kind, namespace, name))
	if err != nil {
		return nil, err
	}
	return e.draft(ctx, o.Ref)
}

func (e *Env) draftLoadBalancer(ctx context.Context, in LoadBalancerArgs) (*edit.Draft, error) {
	o, err := e.certain(e.findLoadBalancer(ctx, in))
	if err != nil {
		return nil, err
	}
	return e.draft(ctx, o.Ref)
}

// certain refuses what an incomplete search found: the object that was meant may
// be in the part that could not be read.
func (e *Env) certain(found xc.Object, err error) (xc.Object, error) {
	//guard:doubtful-target len(gaps) > 0 => false
	if gaps := e.Gaps(); err == nil && len(gaps) > 0 {
		return found, fault.Invalid("%s matches, but the search of namespace %s was incomplete (%s), so another may match too", found.Ref, gaps[0].Namespace, gaps[0].Reason).
			Then("give the name and the namespace of the one that you mean")
	}
	return found, err
}

func (e *Env) replay() impact.Replay {
	return impact.Replay{XC: e.XC, Window: e.recent(impact.Lookback), Rulebook: impact.NewRulebook(e.XC)}
}

func (e *Env) width() edit.Width { return edit.Width(e.Limits.MinIPv4PrefixLen) }

// expiry returns when a rule with this ttl ends, or zero for no ttl.
func (e *Env) expiry(ttl string, longest time.Duration) (time.Time, error) {
	if ttl == "" {
		return time.Time{}, nil
	}
	length, ok := logs.ParseDuration(ttl)
	if !ok || length < time.Minute || length > longest {
		return time.Time{}, fault.Invalid("ttl %.40q is not a duration from 1m to %dd", ttl, longest/logs.Day).Then("write it as 1h or 30d")
	}
	return e.Now.Add(length).Truncate(time.Second), nil
}
