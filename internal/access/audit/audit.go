// Package audit writes the trail of who did what, one JSON object a line.
package audit

import (
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// SchemaVersion is the version of the line format.
const SchemaVersion = 1

// An Event is the kind of a line.
type Event string

// The events.
const (
	ServerStarted    Event = "server_started"
	ServerStopped    Event = "server_stopped"
	KillSwitch       Event = "kill_switch"
	AuditResumed     Event = "audit_resumed"
	AuthRefused      Event = "auth_refused"
	ToolCall         Event = "tool_call"
	WorkEnded        Event = "work_ended"
	PlanCreated      Event = "plan_created"
	PlanConfirmation Event = "plan_confirmation"
	PlanApplied      Event = "plan_applied"
	PlanApproval     Event = "plan_approval"
	PlanState        Event = "plan_state"
	PlanChecked      Event = "plan_checked"
	SignedIn         Event = "signed_in"
	PasskeyLink      Event = "passkey_link"
	PasskeyAdded     Event = "passkey_added"
	PasskeyRemoved   Event = "passkey_removed"
	PasskeysRestored Event = "passkeys_restored"
)

// A Line is one record. The log fills in its time and sequence.
type Line struct {
	Time          string `json:"ts"`
	Event         Event  `json:"event"`
	SchemaVersion int    `json:"schema_version"`
	Instance      string `json:"instance"`
	Seq           uint64 `json:"seq"`

	RequestID string `json:"request_id,omitempty"`
	// Joins is the request whose work this call waited for.
	Joins    string `json:"joins,omitempty"`
	TraceID  string `json:"trace_id,omitempty"`
	PlanID   string `json:"plan_id,omitempty"`
	User     string `json:"user,omitempty"`
	Email    string `json:"email,omitempty"`
	UserUUID string `json:"user_uuid,omitempty"`
	Tool     string `json:"tool,omitempty"`
	object.Ref
	// Subject is what a call is about when that is no object: an address or a support ID.
	Subject    string     `json:"subject,omitempty"`
	Status     string     `json:"status,omitempty"`
	ErrorCode  fault.Code `json:"error_code,omitempty"`
	DurationMS *int64     `json:"duration_ms,omitempty"`

	Outcome     string      `json:"outcome,omitempty"`
	Risk        string      `json:"risk,omitempty"`
	RiskReasons []string    `json:"risk_reasons,omitempty"`
	Reverts     string      `json:"reverts,omitempty"`
	Method      string      `json:"method,omitempty"`
	Path        string      `json:"path,omitempty"`
	BodySHA256  string      `json:"body_sha256,omitempty"`
	Changes     []diff.View `json:"changes,omitempty"`
	// Replaces is the open plan that a new one was added to.
	Replaces string `json:"replaces,omitempty"`
	// State is the phase that a plan has entered, and Detail says the same in a sentence.
	State      string `json:"state,omitempty"`
	Detail     string `json:"detail,omitempty"`
	ReplacedBy string `json:"replaced_by,omitempty"`
	RevertedBy string `json:"reverted_by,omitempty"`
	// A plan with several objects has a line for each: Step of Steps.
	Step       int    `json:"step,omitempty"`
	Steps      int    `json:"steps,omitempty"`
	PlanSHA256 string `json:"plan_sha256,omitempty"`

	// Passkey is the id of the user's passkey. Where two people are involved, the other one is the
	// Requester or the Approver.
	Passkey         string `json:"passkey,omitempty"`
	Requester       string `json:"requester,omitempty"`
	Approver        string `json:"approver,omitempty"`
	ApproverPasskey string `json:"approver_passkey,omitempty"`
	// Reason is why the user wants a plan, or refused one, in their or their assistant's words.
	Reason string `json:"reason,omitempty"`

	// Client is the name that the calling program gives itself.
	Client        string `json:"client,omitempty"`
	ClientAddress string `json:"client_address,omitempty"`
	// Refusal tells apart the causes that share an error code.
	Refusal    string `json:"refusal,omitempty"`
	HTTPStatus int    `json:"http_status,omitempty"`
	// Suppressed counts the refusals like this one, since the previous line, that got
	// no line of their own.
	Suppressed uint64 `json:"suppressed,omitempty"`

	Version string `json:"version,omitempty"`
	Host    string `json:"host,omitempty"`
	Mode    string `json:"mode,omitempty"`
	// Engaged says whether the kill switch is on.
	Engaged *bool `json:"engaged,omitempty"`
}

// A Log numbers lines and writes each with one Write.
type Log struct {
	instance string
	observer func(Line, error)
	failing  atomic.Bool

	mu  sync.Mutex
	seq uint64
	out io.Writer
}

// New returns a Log that writes to out.
func New(out io.Writer) *Log {
	return &Log{out: out, instance: strings.ToLower(rand.Text()[:12])}
}

// Observe sets a function that gets each line, with the error if it could not be written.
// It must be called before the first line is written.
func (l *Log) Observe(observer func(Line, error)) { l.observer = observer }

// Resume returns nil if lines can be written. After a failed write it finds out by writing
// a line, since a server that reports itself not ready gets no call that would write one.
func (l *Log) Resume() error {
	if !l.failing.Load() {
		return nil
	}
	return l.Write(Line{Event: AuditResumed})
}

// A writeMode says whether a write waits for the disk.
type writeMode int

const (
	leaveInCache writeMode = iota
	syncToDisk
)

// Write appends line.
func (l *Log) Write(line Line) error { return l.write(line, leaveInCache) }

// Commit appends line and, if the log is a [File], waits until it is on disk.
//
//guard:audit-sync l.write(line, syncToDisk) => l.write(line, leaveInCache)
func (l *Log) Commit(line Line) error { return l.write(line, syncToDisk) }

func (l *Log) write(line Line, mode writeMode) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seq++ // also when the write fails, so that the loss shows as a gap
	line.Time = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	line.SchemaVersion = SchemaVersion
	line.Instance = l.instance
	line.Seq = l.seq

	_, err := l.out.Write(append(sanitize.JSON(line, sanitize.MaxText), '\n'))
	file, isFile := l.out.(*File)
	if isFile && mode == syncToDisk && err == nil {
		err = file.sync()
	}
	l.failing.Store(err != nil)
	if l.observer != nil {
		l.observer(line, err)
	}
	if err != nil {
		return fault.New(fault.AuditUnavailable, "the audit trail cannot be written").
			Then("ask the server's operator to check its disk").Because(err)
	}
	return nil
}
