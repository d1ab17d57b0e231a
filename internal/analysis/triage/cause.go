package triage

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Cause is one detection in one input. For an event that is not a firewall's, the
// detection is the policy or rule that raised it.
type Cause struct {
	// Detection is such as "signature 200002835", and Name says more about it.
	Detection string `json:"detection"`
	Name      string `json:"name,omitempty"`
	// Input is such as "cookie (_pk_ref)". A * stands for a part of the name that changes.
	Input logs.Text `json:"context,omitempty"`
}

// ID returns a name for the cause that is the same in every call and on every site.
func (c Cause) ID() string {
	detection := c.Detection
	if !c.IsSignature() { // F5 may reword a signature's name, so only other names count
		detection += "\x00" + c.Name
	}
	sum := sha256.Sum256([]byte(detection + "\x00" + string(c.Input)))
	return fmt.Sprintf("cause-%x", sum[:5])
}

// Label names the detection.
func (c Cause) Label() string {
	if c.Name == "" {
		return c.Detection
	}
	return c.Detection + ": " + c.Name
}

// String gives the detection and its input.
func (c Cause) String() string {
	switch {
	case c.Input != "":
		return c.Detection + " in " + c.Input.String()
	case c.Name != "":
		return fmt.Sprintf("%s %.60q", c.Detection, c.Name)
	}
	return c.Detection
}

// InputName returns the name of the parameter, header or cookie, or "" for another input.
func (c Cause) InputName() string {
	_, name, _ := strings.Cut(string(c.Input), " (")
	return strings.TrimSuffix(name, ")")
}

// inputKind returns the first word of the input, such as "cookie".
func (c Cause) inputKind() string {
	kind, _, _ := strings.Cut(string(c.Input), " (")
	return kind
}

// pathHeader is the input that holds the path and the query together.
const pathHeader = "header (path)"

// inURL reports whether the path itself is the input.
func (c Cause) inURL() bool {
	return c.inputKind() == "url" || c.inputKind() == "uri" || c.Input == pathHeader
}

// inForm reports whether the input is one that a page or an endpoint defines for itself:
// a parameter or the body.
func (c Cause) inForm() bool { return c.inputKind() == "parameter" || c.inputKind() == "body" }

// IsSignature reports whether the detection is one of F5's attack signatures.
func (c Cause) IsSignature() bool { return strings.HasPrefix(c.Detection, "signature ") }

// isBot reports whether the detection is XC's taking the client for a bot.
func (c Cause) isBot() bool { return strings.HasSuffix(c.Detection, " bot") }

// SentEverywhere reports whether a client sends the input with all its requests, whatever
// their path: a cookie, a header, or what makes XC take it for a bot.
func (c Cause) SentEverywhere() bool {
	inHeader := c.inputKind() == "header" && !c.inURL()
	return c.inputKind() == "cookie" || inHeader || c.isBot()
}
