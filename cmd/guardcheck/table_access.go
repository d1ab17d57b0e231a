package main

// accessThreats are about who may call, and what they may reach.
var accessThreats = []threat{
	{"identity", "Someone without a name calls the server", []guard{
		{
			"token-first", "Without a token that XC accepts, a request gets 401 and opens no session",
			"server", "TestOnlyNamedUsersGetASession",
			"server/gate.go", `g.refuse(w, statusOf(err), user, err)`, `g.serveAs(user, w, r)`,
		},
		{
			"disabled-user", "A disabled user is refused",
			"identity", "TestWhoIsAdmitted",
			"identity/user.go", `case u.Disabled:`, `case false:`,
		},
		{
			"service-credential", "A service credential is refused unless a setting allows it",
			"identity", "TestWhoIsAdmitted",
			"identity/user.go", `u.service() && !allowService`, `false`,
		},
		{
			"token-flood", "Made-up tokens exhaust only the budget for unknown tokens",
			"identity", "TestAFloodExhaustsOnlyTheBudgetForUnknownTokens",
			"identity/resolver.go", `!known && !r.unknown.Allow()`, `!r.unknown.Allow()`,
		},
	}},
	{"transport", "A web page, a neighbour or a false tenant gets in between", []guard{
		{
			"host", "A foreign `Host` gets 403, which stops DNS rebinding",
			"server", "TestForeignHostsAndOriginsAreRefused",
			"server/gate.go", `!listed &&`, `false && !listed &&`,
		},
		{
			"origin", "A foreign `Origin` gets 403",
			"server", "TestForeignHostsAndOriginsAreRefused",
			"server/gate.go", `r.Header.Get("Origin")`, `""`,
		},
		{
			"session-owner", "A session belongs to the user who opened it",
			"server", "TestASessionBelongsToItsUser",
			"server/gate.go", `UserID: user.Key()`, `UserID: "anyone"`,
		},
		{
			"tls", "XC's certificate is always verified",
			"xc", "TestOverARealConnection",
			"xc/client.go", `RootCAs: c.Roots`, `InsecureSkipVerify: true`,
		},
		{
			"redirect", "No redirect is followed, so a token goes nowhere else",
			"xc", "TestOverARealConnection",
			"xc/client.go", `c.transport.RoundTrip(`, `(&http.Client{Transport: c.transport}).Do(`,
		},
	}},
	{"scope", "The model reaches past what the operator allowed", []guard{
		{
			"allow-list", "No request leaves for a namespace that is not allowed",
			"tools", "TestEveryReadRefusesANamespaceThatIsNotAllowed",
			"xc/reader.go", `r.Permit(q.Namespace)`, `error(nil)`,
		},
		{
			"foreign-items", "Objects that XC mixes in from other namespaces are dropped",
			"xc", "TestListKeepsToItsNamespaceAndAdmitsGaps",
			"xc/objects.go", `item.Namespace == s.Namespace`, `true`,
		},
		{
			"two-settings", "Writes need both settings",
			"xc", "TestAWriterNeedsBothSettings",
			"config/config.go", `c.WriteMode && c.EnableWrites`, `c.WriteMode || c.EnableWrites`,
		},
		{
			"read-only", "Without them, no write tool exists",
			"server", "TestWriteToolsNeedBothSettings",
			"tools/tool.go", `t.Writes() && !c.Writes()`, `false`,
		},
		{
			"reader", "What a tool is given to read with cannot write",
			"xc", "TestAReaderCannotWrite",
			"xc/client.go", `return errors.New("a write was`, `_ = errors.New("a write was`,
		},
		{
			"topic", "The kinds of a topic that is off are refused",
			"tools", "TestKindsOfATopicThatIsOffAreRefused",
			"tools/env.go", `!slices.Contains(e.Topics, kind.Topic())`, `false`,
		},
		{
			"protected-namespace", "No plan can target `system`, `shared` or `ves-io-shared`",
			"plan", "TestProtectedNamespacesAreNeverPlanned",
			"plan/checks.go", `ref.Protected()`, `false`,
		},
		{
			"generated-object", "An object that XC generated from a parent is never written",
			"xc", "TestFormIsWholeOrRefused",
			"xc/form.go", `read.System.Owner != nil`, `false`,
		},
	}},
}
