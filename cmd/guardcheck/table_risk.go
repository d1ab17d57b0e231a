package main

// riskThreats are about what must be called high risk.
var riskThreats = []threat{
	{"lowering", "Protection is lowered as if it were routine", []guard{
		{
			"monitoring", "High risk: a firewall switched to monitoring",
			"tools", "TestPlanWAFMode",
			"risk/firewall.go", `!after.Blocks()`, `false && !after.Blocks()`,
		},
		{
			"waf-off", "High risk: the WAF turned off",
			"tools", "TestAttachingAFirewall",
			"risk/firewall.go", `a.because("The load balancer will have no WAF.")`, ``,
		},
		{
			"attach-monitoring", "High risk: attaching a firewall that monitors",
			"tools", "TestAttachingAFirewall",
			"risk/firewall.go", `!attached.Blocks()`, `false`,
		},
		{
			"attach-weaker", "High risk: attaching one that detects less",
			"tools", "TestAttachingAFirewall",
			"risk/firewall.go", `WeakerThan(former.Firewall)`, `WeakerThan(attached.Firewall)`,
		},
		{
			"attach-unread", "High risk: attaching one that cannot be read",
			"tools", "TestAFirewallInSharedThatMayNotBeReadIsHighRisk",
			"risk/firewall.go", `a.because("Firewall %s cannot be read`, `new(assessment).because("Firewall %s cannot be read`,
		},
		{
			"attach-disabled", "High risk: attaching one that is disabled",
			"tools", "TestAttachingAFirewall",
			"risk/firewall.go", `attached.disabled`, `false`,
		},
		{
			"attach-unmasked", "High risk: attaching one that masks less in its logs",
			"tools", "TestAFirewallThatIsWeakerOnlyByDegreeIsHighRisk",
			"risk/firewall.go", `attached.MayMaskLessThan(former.Firewall)`, `false`,
		},
		{
			"attach-unweighed", "High risk: attaching one that differs in a setting which this version does not know",
			"tools", "TestAttachingAFirewall",
			"risk/firewall.go", `attached.raw, former.raw`, `former.raw, former.raw`,
		},
		{
			"replace-unread", "High risk: replacing one that cannot be read",
			"tools", "TestAttachingAFirewall",
			"risk/firewall.go", `fault.Is(err, fault.NotFound)`, `fault.Is(err, fault.NotFound) || err != nil`,
		},
		{
			"unblock", "High risk: a client unblocked",
			"tools", "TestUnblockingIsHighRisk",
			"risk/lists.go", `a.because("It unblocks`, `new(assessment).because("It unblocks`,
		},
		{
			"whole-network", "High risk: an AS blocked",
			"tools", "TestBlockingAClient",
			"risk/lists.go", `r.ASNumber != 0`, `false`,
		},
		{
			"prefix-set", "High risk: any change to a prefix set",
			"tools", "TestASetThatNothingUsesIsStillHighRisk",
			"risk/references.go", `a.because("A prefix set can`, `new(assessment).because("A prefix set can`,
		},
		{
			"awaited-name", "High risk: creating what something already refers to",
			"tools", "TestCreatingEachKind",
			"risk/references.go", `a.because("%s already refers`, `new(assessment).because("%s already refers`,
		},
		{
			"unsearched-name", "High risk: creating when that search was incomplete",
			"tools", "TestWhichCreationsAreHighRisk",
			"risk/references.go", `r.Err != nil`, `false`,
		},
		{
			"active-policy", "High risk: creating a service policy that the namespace already names",
			"tools", "TestWhichCreationsAreHighRisk",
			"risk/references.go", `a.activePolicy(ctx)`, ``,
		},
		{
			"relaxing-policy", "High risk: creating one that relaxes the WAF",
			"tools", "TestWhichCreationsAreHighRisk",
			"risk/references.go", `a.policyExclusions()`, ``,
		},
		{
			"others-revert", "High risk: reverting another user's change",
			"tools", "TestARevertOutlivesTheProcessAndNamesTheOtherUser",
			"tools/plan_core.go", `record.Owner != env.User.Key()`, `false`,
		},
		{
			"pending-revert", "High risk: reverting a write that was never read back",
			"server", "TestTheReadBackDecides",
			"tools/plan_core.go", `if record.Pending`, `if false`,
		},
		{
			"unjudged", "High risk: whatever no rule judges, such as trusted clients or bot defense",
			"risk", "TestWhatNoRuleJudgesIsHighRisk",
			"risk/risk.go", `range changes`, `range changes[:0]`,
		},
	}},
	{"exclusions", "An exclusion lets through more than was meant", []guard{
		{
			"broad-exclusion", "High risk: an exclusion that is broad, as it will stand after merging",
			"tools", "TestWhichExclusionsAreHighRisk",
			"risk/lists.go", `r.Breadth()`, `r.Breadth()[:0]`,
		},
		{
			"any-domain", "Broad: every domain",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `e.AnyDomain()`, `false`,
		},
		{
			"domain-suffix", "Broad: a domain suffix",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `suffix != e.host()`, `false`,
		},
		{
			"domain-wildcard", "Broad: a wildcard in the domain",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `strings.Contains(e.host(), "*")`, `false`,
		},
		{
			"any-path", "Broad: every path, however it is spelt",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `note(everything`, `note(false`,
		},
		{
			"path-regex", "Broad: a regular expression",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `e.PathRegex != ""`, `false`,
		},
		{
			"skip-waf", "Broad: the whole WAF skipped",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `e.Skip != nil`, `false`,
		},
		{
			"any-signature", "Broad: `signature_id` 0 or absent",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `d.SignatureID == 0`, `false`,
		},
		{
			"many-signatures", "Broad: more than five signatures",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `> maxNarrowSignatures`, `< 0`,
		},
		{
			"attack-types", "Broad: attack types",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `len(e.Control.AttackTypes) > 0`, `false`,
		},
		{
			"violations", "Broad: violations",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `len(e.Control.Violations) > 0`, `false`,
		},
		{
			"bots", "Broad: bots",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `len(e.Control.Bots) > 0`, `false`,
		},
		{
			"context-wildcard", "Broad: a wildcard in a context name",
			"waap", "TestAnExclusionIsNarrowOnlyInEveryRespect",
			"waap/breadth.go", `strings.Contains(d.ContextName, "*")`, `false`,
		},
		{
			"longer-paths", "High risk: a rule made from a request frees blocked requests on longer paths",
			"tools", "TestARuleFromARequestAnswersForLongerPaths",
			"tools/plan_exclusion.go", `d.Escalate("%s", risk)`, ``,
		},
		{
			"unknown-sharers", "High risk: editing an exclusion policy whose users cannot be read",
			"tools", "TestAPolicyWhoseUsersAreUnknownIsHighRisk",
			"tools/plan_exclusion.go", `d.Escalate("Who else`, `d.Warn("Who else`,
		},
		{
			"takeover", "High risk: removing a rule hands its requests to a broader one",
			"tools", "TestRemovingAnExclusion",
			"risk/lists.go", `!removed.Includes(heir.Effect)`, `false`,
		},
		{
			"merge-scope", "Exclusions are added only to a rule of the same scope",
			"edit", "TestNoRequestLosesAnExclusionAndNoneOutsideGainsOne",
			"edit/exclusion.go", `r.Covers(cover.Scope)`, `true`,
		},
		{
			"inherit", "A rule placed before another includes its exclusions",
			"edit", "TestNoRequestLosesAnExclusionAndNoneOutsideGainsOne",
			"edit/exclusion.go", `d.inherit(l, &r, cover, coverDoc)`, ``,
		},
		{
			"keep-policy", "An inline rule never detaches an exclusion policy",
			"tools", "TestAPolicyAttachedMeanwhileIsNotDetached",
			"tools/plan_exclusion.go", `d.KeepsPolicy(home.List)`, `nil`,
		},
	}},
}
