package sim

import (
	"strconv"
	"time"
)

const (
	// FloodPath is the target of a flood on the load balancer "preview". It has lasted twenty minutes,
	// and comes from four addresses of one network with a browser's fingerprint.
	FloodPath = "/search"
	// NewCVE is in the name of a signature of the latest release. The firewall of the load balancer
	// "portal" stages that signature.
	NewCVE = "CVE-2099-10001"
)

// flood logs the flood of [FloodPath], sampled at one request in fifty.
func (w *week) flood(t *Tenant) {
	const (
		records = 120
		length  = 20 * time.Minute
	)
	v := w.visit(preview, length, "198.51.100.200", "GET "+FloodPath)
	v.Country = "US"
	v.ASN = 64511
	v.SampleRate = 0.02
	t.AddCopies(AccessLogs, preview.namespace, v.AccessLog(), records, func(i int) Copy {
		return Copy{Time: v.Time.Add(time.Duration(i) * length / records), ClientIP: "198.51.100." + strconv.Itoa(200+i%4)}
	})
}

// newSignature has a scanner try what F5 has only just released a signature for.
func (w *week) newSignature() {
	w.sendWithSignatures(portal, w.visit(portal, 4*day, "203.0.113.20", "GET /reports?template=${exec:id}"), ratingAttack, Signature{
		ID: "200104904", Name: "Template engine code execution (" + NewCVE + ")", Context: "parameter (template)",
		AttackType: "ATTACK_TYPE_COMMAND_EXECUTION", Match: "template=${exec:id}", New: true,
	})
}

// workingExclusion logs partners' requests that the portal's exclusion "report-filter" lets
// through.
func (w *week) workingExclusion() {
	for i := range 3 {
		w.sendWithSignatures(portal, w.visit(portal, time.Duration(3+i)*day, "192.0.2."+strconv.Itoa(40+i), "POST /reports/run"), ratingLow, Signature{
			ID: "200002147", Name: "SQL-INJ expressions like \"or 1=1\" (3)", Context: "parameter (filter)", Accuracy: "medium_accuracy",
			Match: "filter=region=" + strconv.Itoa(i) + " or paid=1",
		})
	}
}
