package terraform

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	tfjson "github.com/hashicorp/terraform-json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// MaxFileBytes is the size of the largest plan file that is read.
const MaxFileBytes = 256 << 20

const howToMakeOne = `run "terraform plan -out=plan.bin" and then "terraform show -json plan.bin > plan.json", or the same with tofu`

// ErrTooLarge is the refusal of a file of more than [MaxFileBytes].
var ErrTooLarge = fault.Invalid("the file is larger than %d MiB", MaxFileBytes>>20).
	Then(`plan fewer resources at a time, as with "terraform plan -target=ADDRESS"`)

// A planFile has the parts of a plan file that a review needs. Most of a file repeats
// the state, and is skipped as it is read.
type planFile struct {
	FormatVersion   string           `json:"format_version"`
	Errored         bool             `json:"errored"`
	ResourceChanges []resourceChange `json:"resource_changes"`
	// Drift has the resources that Terraform found changed when it read them again.
	Drift []drift `json:"resource_drift"`
	// Deferred are changes that Terraform has put off until a later plan.
	Deferred []struct{} `json:"deferred_changes"`
	// Configuration is decoded only if a reference has to be followed.
	Configuration json.RawMessage `json:"configuration"`

	// The rest tell a plan from Terraform's other JSON files.
	PlannedValues *struct{} `json:"planned_values"`
	StateLineage  string    `json:"lineage"`
	MessageLevel  string    `json:"@level"`
	Encryption    string    `json:"encryption_version"`
}

// A drift has a resource's values as Terraform last left them. They are decoded only
// for the resources that change.
type drift struct {
	Address string `json:"address"`
	Change  struct {
		Before json.RawMessage `json:"before"`
	} `json:"change"`
}

// lastApplied returns a resource's values as Terraform last left them. A change's own
// "before" has any drift in it, and so would hide that the apply undoes someone's change.
func (f *planFile) lastApplied(resource *tfjson.ResourceChange) any {
	for _, drift := range f.Drift {
		var values object.Doc
		if drift.Address == resource.Address && object.Decode(drift.Change.Before, &values) == nil {
			return values
		}
	}
	return resource.Change.Before
}

// A resourceChange is one entry of resource_changes. Its pointer is nil if the apply leaves the resource alone.
type resourceChange struct {
	*tfjson.ResourceChange
}

// UnmarshalJSON decodes a resource's values only if the apply sends or deletes it.
func (r *resourceChange) UnmarshalJSON(text []byte) error {
	var head struct {
		Mode   tfjson.ResourceMode `json:"mode"`
		Change struct {
			Actions tfjson.Actions `json:"actions"`
		} `json:"change"`
	}
	if err := object.Decode(text, &head); err != nil {
		return err
	}
	actions := head.Change.Actions
	if head.Mode == tfjson.DataResourceMode || actions.NoOp() || actions.Forget() {
		return nil
	}
	if len(actions) == 0 {
		return errors.New("a resource has no actions")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(&r.ResourceChange)
}

// Read reads a plan file, in UTF-8 or, as PowerShell saves it, in UTF-16. Its errors
// quote nothing from the file, which holds secrets.
func Read(file io.Reader) (*Plan, error) {
	limited := &io.LimitedReader{R: file, N: MaxFileBytes + 1}
	decoded, err := decodeFile(limited)
	if limited.N == 0 {
		return nil, ErrTooLarge
	}
	if err != nil {
		return nil, err
	}
	return newPlan(decoded), nil
}

// zipSignature starts the binary file that "terraform plan -out" writes.
var zipSignature = []byte("PK\x03\x04")

func decodeFile(file io.Reader) (*planFile, error) {
	text := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	start, err := text.Peek(len(zipSignature))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(start) == 0:
		return nil, wrongFile("the file is empty")
	case bytes.Equal(start, zipSignature):
		return nil, fault.Invalid("the file is a binary plan").Then(`run "terraform show -json FILE > plan.json", or the same with tofu`)
	}

	var decoded planFile
	decoder := object.NewDecoder(text)
	decodeErr := object.DecodeNext(decoder, &decoded)
	// The version comes first, so it is known even if the rest has a new shape.
	if err := checkVersion(decoded.FormatVersion); err != nil {
		return nil, err
	}
	if decodeErr != nil {
		return nil, notJSON(decodeErr, decoder.InputOffset())
	}
	if err := checkIsPlan(&decoded); err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, wrongFile("the file has more text after the plan")
	}
	return &decoded, nil
}

func checkVersion(version string) error {
	plan := tfjson.Plan{FormatVersion: version}
	if version == "" || plan.Validate() == nil {
		return nil
	}
	return fault.Invalid("the plan has format version %.10q, and this program reads versions %s", version, tfjson.PlanFormatVersionConstraints).
		Then(`upgrade f5xc-waap-mcp, or run "terraform show -json" with an older Terraform`)
}

func notJSON(cause error, offset int64) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		return wrongFile("the file ends in the middle of its JSON")
	}
	return fault.Invalid("the file is not the JSON of a plan (see byte %d)", offset).Then(howToMakeOne)
}

func checkIsPlan(file *planFile) error {
	hasChanges := file.PlannedValues != nil || file.ResourceChanges != nil
	switch {
	case file.MessageLevel != "":
		return wrongFile(`the file is the stream of messages that "terraform plan -json" prints, which lacks the resources' values`)
	case file.Encryption != "":
		return wrongFile("the file is encrypted")
	case file.StateLineage != "", file.FormatVersion != "" && !hasChanges:
		return wrongFile("the file is a state, not a plan")
	case file.FormatVersion == "":
		return wrongFile("the file is JSON, but not a plan")
	case file.Errored:
		return fault.Invalid("Terraform failed while it made this plan, so the plan is incomplete").Then("fix what Terraform reported, and plan again")
	}
	return nil
}

func wrongFile(what string) error {
	return fault.Invalid("%s", what).Then(howToMakeOne)
}
