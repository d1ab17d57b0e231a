package tools_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

// A contract is one rule of a kind, and a visit that the simulated tenant treats otherwise for it.
type contract struct {
	// tool and args add the rule. If no tool can, members has it as a load balancer holds it.
	tool    string
	args    servertest.Args
	members string

	name, sentence string
	visit          sim.Visit
	// unlisted says that the rule is no exception, so that a review leaves it out.
	unlisted bool
}

// contracts has one for the name of each kind that is a list of rules.
var contracts = map[string]contract{
	"blocked_client": {
		tool: "plan_block_client", args: blockFor("192.0.2.1", "1h"),
		name: "block-192-0-2-1", sentence: "Blocks 192.0.2.1", visit: sim.Visit{ClientIP: "192.0.2.1"},
	},
	"ddos_rule": {
		tool: "plan_block_client", args: blockFor("country:NL", "1h"),
		name: "block-country-nl", sentence: "Blocks everyone in country NL", visit: sim.Visit{Country: "NL"},
	},
	"trusted_client": {
		tool: "plan_trust_client", args: blockFor("192.0.2.1", "1h"),
		name: "trust-192-0-2-1", sentence: "Lets 192.0.2.1 skip", visit: sim.Visit{ClientIP: "192.0.2.1", Signatures: injection},
	},
	"rate_limit": {
		tool: "plan_set_rate_limit", args: onWeb("limit", 5, "per", "minute"),
		name: "rate_limit", sentence: "5 requests", unlisted: true,
	},
	"policy_rule": {
		tool: addRule, args: onWeb("action", "deny", "path", "/admin", "name", "admin"),
		name: "admin", sentence: `Blocks requests to "/admin"`, visit: sim.Visit{Path: "/admin"},
	},
	"challenge_rule": {
		tool: addRule, args: onWeb("action", "challenge", "path", "/login", "name", "login"),
		name: "login", sentence: `Challenges requests to "/login"`, visit: sim.Visit{Path: "/login"},
	},
	"exclusion": {
		tool: "plan_add_waf_exclusion_rule", args: onWeb("rule", json.RawMessage(excluding("search", "/search", 200002147))),
		name: "search", sentence: "200002147", visit: sim.Visit{Path: "/search", Signatures: injection},
	},
	"api_protection_rule": {
		members: `"api_protection_rules": {"api_endpoint_rules": [{"metadata": {"name": "users"}, "any_domain": {}, "api_endpoint_path": "/users/{id}", "action": {"deny": {}}}]}`,
		name:    "users", sentence: `Blocks requests to "/users/{id}"`, visit: sim.Visit{Path: "/users/7"},
	},
}

// A treatment is all that any kind of rule can change for a visit.
type treatment struct{ blocked, challenged, limited bool }

func (b bench) treats(visit sim.Visit) treatment {
	visit.LoadBalancer, visit.Time = "web", time.Now()
	decision := b.Tenant.Decide("prod", visit)
	return treatment{decision.Blocked(), decision.Challenged, decision.Limit != sim.Limit{}}
}

func TestEveryKindOfRuleCanBeAddedListedRemovedAndPutBack(t *testing.T) {
	t.Parallel()
	for _, kind := range rules.Kinds {
		if kind.Name == "" {
			continue
		}
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			c, ok := contracts[kind.Name]
			if !ok {
				t.Fatal("add it to contracts")
			}
			b := newBench(t, "")
			without := b.treats(c.visit)
			expect := func(step string, want treatment) {
				t.Helper()
				if got := b.treats(c.visit); got != want {
					t.Fatalf("%s: got %+v, want %+v", step, got, want)
				}
			}

			if c.tool == "" {
				b.putWeb(c.members)
			} else {
				added := b.Change(c.tool, c.args)
				b.has(added.Get("summary"), c.sentence)
				b.undo(added)
				expect("the addition is reverted", without)
				b.Change(c.tool, c.args)
			}
			with := b.treats(c.visit)
			if with == without {
				t.Fatalf("the rule changes nothing: %+v", with)
			}

			listed := reviewed(b.OK(exceptionsTool, onWeb()), c.name)
			if !c.unlisted {
				b.is(listed.Get("kind"), kind.Name)
				makeCall(t, b.Server, listed.Get("remove"))
			}

			removed := b.OK(removeTool, onWeb("rules", kind.Label+":"+c.name))
			b.apply(removed)
			expect("removed", without)
			b.is(reviewed(b.OK(exceptionsTool, onWeb()), c.name), "")

			restored := b.Change("plan_revert", servertest.PlanID(removed))
			b.has(restored.Get("summary"), c.sentence)
			expect("the removal is reverted", with)
		})
	}
}
