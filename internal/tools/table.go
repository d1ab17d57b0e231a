package tools

import (
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/catalog"
)

// PlanArgs name a plan.
type PlanArgs struct {
	PlanID Word `json:"plan_id"`
}

// All returns every tool. An entry here is all that a tool needs: its schema,
// annotations, quota, audit and documentation follow from it.
func All() []Tool {
	return slices.Concat(
		topic(catalog.Core,
			Read("list_supported_kinds", "List kinds",
				"List the kinds of XC object that list_objects and get_object can read.",
				listSupportedKinds),
			Read("list_namespaces", "List namespaces",
				"List the namespaces that this server may read, and whether each exists.",
				listNamespaces),
			Read("list_objects", "List objects",
				"List the configuration objects of one kind, by name.",
				listObjects),
			Read("get_object", "Get an object",
				"Read one configuration object: a summary (default), its spec with secrets masked, or what refers to it.",
				getObject),
			Tool{
				Name: ApplyPlan, Title: "Apply a plan", Arguments: reflect.TypeFor[PlanArgs](),
				Description: "Apply a plan made by a plan_* tool. The server shows the person the whole diff and they must type a confirmation; " +
					"you cannot answer for them. A plan expires in minutes and is spent by any answer.",
			},
		),
		topic(catalog.LoadBalancing,
			// (plain reads)
			// (plain reads, end)

			// (diagnose_errors)
			// (diagnose_errors, end)
		),
		topic(catalog.WAF,
			// (plain reads)
			// (plain reads, end)

			// (log reads)
			// (log reads, end)

			// (plans)
			// (plans, end)
		),
		topic(catalog.Policies,
			// (plain reads)
			// (plain reads, end)

			// (plans)
			// (plans, end)
		),
		topic(catalog.DDoS,
			// (plain reads)
			// (plain reads, end)
		),
		topic(catalog.APISecurity,
			// (plain reads)
			// (plain reads, end)
		),
		topic(catalog.Observability,
			// (alerts)
			// (alerts, end)
		),
		topic(catalog.EventsLogs,
			// (log reads)
			// (log reads, end)
		),
		topic(catalog.Posture,
			// (posture)
			// (posture, end)
		),
	)
}
