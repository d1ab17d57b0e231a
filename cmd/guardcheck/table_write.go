package main

// writeThreats are about the path from a plan to XC.
var writeThreats = []threat{
	{"confirmation", "The model writes without a person", []guard{
		{
			"capability", "A client that cannot show a form is refused",
			"server", "TestAClientThatCannotAskIsRefused",
			"server/confirm.go", `canShowForms(c.req.ClientCapabilities())`, `true`,
		},
		{
			"nonce", "An answer counts only with the nonce that came with the question",
			"plan", "TestOnlyTheRightAnswerApproves",
			"plan/confirm.go", `if p.Asked(answer)`, `if true`,
		},
		{
			"swapped-plan", "An answer fits only the request that was shown, even if the store is tampered with",
			"plan", "TestAnAnswerDoesNotFitASwappedPlan",
			"plan/confirm.go", `p.Nonce, p.Target, p.Creates, p.BodySHA256`, `p.Nonce`,
		},
		{
			"owner", "Only its owner can open a plan",
			"plan", "TestAPlanOpensOnlyForItsOwner",
			"plan/confirm.go", `p.Owner != user.Key()`, `false`,
		},
		{
			"expiry", "A late answer writes nothing",
			"plan", "TestOnlyTheRightAnswerApproves",
			"plan/confirm.go", `.After(p.Expires)`, `.IsZero()`,
		},
		{
			"typed-name", "The person types the object's name",
			"plan", "TestOnlyTheRightAnswerApproves",
			"plan/confirm.go", `!typed(answer.ObjectName, p.Target.Name)`, `false`,
		},
		{
			"typed-hash", "For high risk, they also type the start of the hash",
			"plan", "TestOnlyTheRightAnswerApproves",
			"plan/confirm.go", `p.HighRisk() &&`, `false &&`,
		},
		{
			"hash-hidden", "The hash is not in the plan's result",
			"server", "TestTheHashIsOnlyInTheDialog",
			"change/change.go", `Next: next`, `Next: next + p.BodySHA256`,
		},
		{
			"single-answer", "One answer spends the plan, however many race",
			"plan", "TestRacingAnswersAndCopiesReleaseOneRequest",
			"plan/confirm.go", `!spent &&`, `false && !spent &&`,
		},
		{
			"single-request", "One approval releases one request",
			"xc", "TestOnlyAFreshApprovalForAWritableObjectIsSent",
			"plan/confirm.go", `a.grant.Swap(nil)`, `a.grant.Load()`,
		},
		{
			"kill-switch", "The kill switch stops a write whose dialog was already open",
			"server", "TestTheKillSwitchStopsEveryWrite",
			"change/apply.go", `w.checkSwitch()`, `error(nil)`,
		},
		{
			"kill-switch-doubt", "A switch that cannot be checked is on",
			"server", "TestTheKillSwitchStopsEveryWrite",
			"change/change.go", `errors.Is(err, fs.ErrNotExist)`, `errors.Is(err, fs.ErrNotExist) || err != nil`,
		},
	}},
	{"overwrite", "A write sends other bytes, or overwrites someone else's change", []guard{
		{
			"hashed-bytes", "The rebuilt request must have the confirmed hash",
			"plan", "TestAPlanIsStaleOnceAnythingHasMoved",
			"plan/plan.go", `object.Digest(body) != p.BodySHA256`, `false`,
		},
		{
			"stale", "A plan is stale once its object has moved",
			"plan", "TestAPlanIsStaleOnceAnythingHasMoved",
			"plan/plan.go", `current.Fingerprint() != p.Fingerprint`, `false`,
		},
		{
			"new-risk", "It is stale too once a new risk has appeared",
			"server", "TestANewRiskMakesAPlanStale",
			"change/change.go", `current, after, p.Changes`, `current, after, nil`,
		},
		{
			"resource-version", "The PUT carries `resource_version`",
			"xc", "TestOnlyAFreshApprovalForAWritableObjectIsSent",
			"object/form.go", `json:"resource_version,omitempty"`, `json:"-"`,
		},
		{
			"lock", "Applies to one object take turns",
			"server", "TestRacingPlansLoseNoUpdate",
			"change/apply.go", `defer unlock()`, `unlock()`,
		},
		{
			"sent-once", "A write is never sent twice, even after an HTTP/2 reset",
			"xc", "TestAWriteIsNotRepeatedAfterAnHTTP2Reset",
			"xc/client.go", `httpReq.GetBody = nil`, ``,
		},
		{
			"doubtful-target", "A write refuses a target from an incomplete search",
			"tools", "TestAWriteRefusesADoubtfulSearch",
			"tools/draft.go", `len(gaps) > 0`, `false`,
		},
		{
			"revert-moved", "A revert refuses what has changed since",
			"diff", "TestUndo",
			"diff/undo.go", `u.match = same`, `u.match = covers`,
		},
		{
			"revert-uid", "A revert refuses another object of the same name",
			"tools", "TestARevertRefusesWhatHasMoved",
			"edit/revert.go", `d.Base.UID != record.UID`, `false`,
		},
		{
			"revert-tenant", "A revert refuses another tenant's record",
			"tools", "TestARevertOutlivesTheProcessAndNamesTheOtherUser",
			"tools/plan_core.go", `record.Tenant != e.User.Tenant`, `false`,
		},
	}},
	{"trail", "A write leaves no trace, or a false one", []guard{
		{
			"audit-first", "An approval that cannot be audited releases nothing",
			"server", "TestACallThatCannotBeAuditedFails",
			"change/apply.go", `e.audit.Commit(line); err != nil`, `e.audit.Commit(line); false`,
		},
		{
			"audit-sync", "That line is on disk before the request leaves",
			"audit", "TestOnlyCommitDependsOnTheSync",
			"audit/audit.go", `l.write(line, true)`, `l.write(line, false)`,
		},
		{
			"record-first", "So is the revert record",
			"server", "TestTheApprovalAndItsRecordComeBeforeTheRequest",
			"change/apply.go", `w.store.PutRecord(ctx, &w.record)`, `error(nil)`,
		},
		{
			"read-back", "Success is reported only once it was read back",
			"server", "TestTheReadBackDecides",
			"change/apply.go", `w.verify(ctx, current, err)`, `applied, nil`,
		},
	}},
}
