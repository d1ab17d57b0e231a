package main

// textThreats are about text on its way in and out.
var textThreats = []threat{
	{"injection", "An attacker's text changes a rule, a query or the dialog", []guard{
		{
			"event-context", "A parameter named `*` in an event does not become a wildcard",
			"query", "TestNoFindingWidensAnExclusion",
			"query/detection.go", `strings.Contains(name, "*")`, `false`,
		},
		{
			"event-domain", "An event's domain must be one that the load balancer serves",
			"tools", "TestAnEventIsTheAttackersText",
			"tools/plan_exclusion.go", `fit(order.lb, request.Domain) == 0`, `false`,
		},
		{
			"event-id", "An attack filed under a customer's request ID is not excluded with it",
			"tools", "TestAnEventIsTheAttackersText",
			"tools/plan_exclusion.go", `other.Type == query.TypeWAF`, `false`,
		},
		{
			"query-value", "A filter's value cannot end its quotes",
			"query", "FuzzQuery",
			"query/pattern.go", `r == '"' ||`, ``,
		},
		{
			"path-segment", "A name is one segment of a path",
			"xc", "FuzzPath",
			"xc/reader.go", `!objectName.MatchString(q.Name)`, `false`,
		},
		{
			"dialog-fence", "No value can end the dialog's code block",
			"plan", "FuzzDialog",
			"diff/render.go", "r == '`'", `false`,
		},
		{
			"dialog-heading", "No prose can pose as a line of the dialog, even with newlines collapsed",
			"plan", "FuzzDialog",
			"plan/dialog.go", `defuse.Replace`, `strings.Clone`,
		},
		{
			"invisible", "Invisible characters are made visible to the model",
			"sanitize", "TestTextShowsTheInvisibleAndSaysWhatItCut",
			"sanitize/text.go", `if invisible(r)`, `if false`,
		},
	}},
	{"secrets", "A secret leaves the server", []guard{
		{
			"mask-schema", "Members that F5's schema marks as secret are masked",
			"sanitize", "TestEverySecretOfTheCatalogIsMasked",
			"sanitize/spec.go", `{ parent[key] = secret.Mask }`, `{}`,
		},
		{
			"mask-look", "So is text that looks like a credential",
			"sanitize", "TestJSONCleansNamesAndValuesInOrder",
			"sanitize/text.go", `s = Secrets(s);`, ``,
		},
		{
			"mask-result", "Every result goes through that masking",
			"tools", "TestNoReadWritesStraysOrLeaks",
			"tools/result.go", `sanitize.JSON(result, sanitize.MaxText)`, `object.Encode(result)`,
		},
		{
			"echoed-token", "A token that XC echoes in an error is masked",
			"xc", "TestEveryBadReplyHasAClearError",
			"xc/refusal.go", `hide(status.Message)`, `status.Message`,
		},
		{
			"secret-diff", "A change that touches a secret is refused, so no dialog or store holds one",
			"plan", "TestADraftIsChecked",
			"plan/checks.go", `checkSecrets, `, ``,
		},
	}},
}
