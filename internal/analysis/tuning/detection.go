package tuning

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// detection returns the entry of an exclusion that turns the cause off. Whoever sent the
// requests chose the input's name, so it is checked like that of any event.
func (c causeToExclude) detection() (waap.Detection, error) {
	name := c.inputName()
	if strings.Contains(name, secret.Mask) {
		return waap.Detection{}, fault.Invalid("the input's name may be a secret, or cannot be written")
	}
	event := logs.Event{Type: logs.TypeWAF, Outcome: logs.Blocked}
	kind, _, _ := strings.Cut(string(c.cause.Input), " (")
	finding := logs.Finding{Name: c.cause.Detection, Context: logs.Text(kind)}
	if name != "" {
		finding.Context += logs.Text(" (" + strings.Trim(name, "*") + ")")
	}
	id, isSignature := strings.CutPrefix(c.cause.Detection, "signature ")
	class, isBot := strings.CutSuffix(c.cause.Detection, " bot")
	switch {
	case isSignature:
		finding.ID = id
		event.Signatures = append(event.Signatures, finding)
	case isBot:
		event.Bot = logs.Bot{Class: class, Name: c.cause.Name}
	default:
		event.Violations = append(event.Violations, finding)
	}
	control, err := logs.DetectionsToExclude(event)
	if err != nil {
		return waap.Detection{}, err
	}
	detection := control.All()[0]
	if detection.ContextName != "" {
		detection.ContextName = name
	}
	return detection, nil
}

// inputName returns the input's name for the exclusion. A name that looks random has a wildcard,
// as in "nonce.*". But if several clients all sent the same name, it is fixed, and is used as it is.
func (c causeToExclude) inputName() string {
	pattern := c.cause.InputName()
	stem := strings.Trim(pattern, "*")
	if stem == pattern {
		return pattern
	}
	var names, senders []string
	for _, s := range c.samples {
		for _, f := range s.Record.Causes() {
			name := f.RawContext().ContextName
			if f.Label() == c.cause.Detection && strings.Contains(strings.ToLower(name), strings.ToLower(stem)) {
				names = appendNew(names, name)
			}
		}
		senders = appendNew(senders, s.Record.IP)
		if len(names) > 1 {
			return pattern
		}
	}
	if len(names) == 1 && len(senders) > 1 && sanitize.Name(names[0]) == names[0] {
		return names[0]
	}
	return pattern
}
