package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	// LinkLifetime is how long a link from [Service.PasskeyLink] can be used.
	LinkLifetime = 10 * time.Minute
	// LinkPath is where such a link leads. Its code is in the fragment, which no log sees.
	LinkPath = PagePath + "/passkey"
	// MaxKeyName is the most characters in the name of a passkey.
	MaxKeyName = 40
)

// A PasskeyTask is the adding or removing of one passkey. A user asks for it with their XC
// token, gets a link, and carries it out in the browser that opens the link.
type PasskeyTask struct {
	// ID is no secret. It is in the address of the task's page, and in its forms.
	ID      string          `json:"id"`
	Account passkey.Account `json:"account"`
	// Enrolled says that the user had a passkey when they asked.
	Enrolled bool `json:"enrolled,omitempty"`
	// Remove is nil if a passkey is to be added.
	Remove *KeyInfo `json:"remove,omitempty"`
	// ProvenKey is the id of the passkey that the user has used during the task, if any.
	ProvenKey string    `json:"proven_key,omitempty"`
	Until     time.Time `json:"until"`
}

// A taskResult says which passkey a task added or removed. It is stored just before the
// change is made, so only the account's passkeys show whether the change succeeded.
type taskResult struct {
	User    string `json:"user"`
	KeyID   string `json:"key"`
	Removed bool   `json:"removed,omitempty"`
}

const (
	// taskLinks are opened by a link's code, and openTasks by the cookie that replaces it.
	taskLinks expiring.Kind[PasskeyTask] = "passkey-link"
	openTasks expiring.Kind[PasskeyTask] = "passkey-task"
	// taskResults are kept under the task's id.
	taskResults expiring.Kind[taskResult] = "passkey-result"
)

const newLinkAdvice = "run `f5xc-waap-mcp passkey add` or `passkey remove` for a new link"

var (
	errNoTask      = fault.New(fault.NotFound, "this link was used already, or is too old").Then(newLinkAdvice)
	errTaskRevoked = fault.New(fault.NotFound, "the passkey was revoked or removed elsewhere, so this link has changed nothing").Then(newLinkAdvice)
	errTaskChanged = fault.New(fault.Conflict, "your passkeys have changed since the page was loaded").Then("read the page again")
)

// needsProof reports whether the user has yet to use a passkey that they have.
func (t PasskeyTask) needsProof() bool {
	return t.Remove != nil || (t.Account.Enrolled() && !t.Account.Has(t.ProvenKey))
}

func (t PasskeyTask) removesLastKey() bool { return t.Remove != nil && len(t.Account.Keys) == 1 }

// revoked reports whether the passkeys that the task started from are gone.
func (t PasskeyTask) revoked() bool {
	if t.Remove != nil {
		return !t.Account.Has(t.Remove.ID)
	}
	return t.Enrolled && !t.Account.Enrolled()
}

// subject names all that the task's page tells the user. It is what their passkey signs.
func (t PasskeyTask) subject() string {
	return fmt.Sprintf("change passkeys %s last=%t", t.ID, t.removesLastKey())
}

// OpenLink uses up a link's code. It returns the task's id, and its cookie for [Browser.Tasks].
func (s *Service) OpenLink(ctx context.Context, b Browser, code secret.Token) (taskID string, cookie secret.Token, err error) {
	err = pageAction(ctx, s, b.From, func(ctx context.Context) error {
		//guard:link-once taskLinks.Take => taskLinks.Get
		task, err := taskLinks.Take(ctx, s.expiring, entryID(code))
		if task == nil {
			return cmp.Or[error](err, errNoTask)
		}
		taskID = task.ID
		cookie, err = issue(ctx, s, openTasks, *task, task.Until)
		return err
	})
	return taskID, cookie, err
}

// openTask returns a task of the browser's, with the keys that its user has now.
func (s *Service) openTask(ctx context.Context, b Browser, id string) (PasskeyTask, error) {
	task, err := openTasks.Get(ctx, s.expiring, entryID(b.Tasks[id]))
	if task == nil || task.ID != id {
		return PasskeyTask{}, cmp.Or[error](err, errNoTask)
	}
	accounts, err := s.approvals.Passkeys.Accounts(ctx)
	if err != nil {
		return PasskeyTask{}, err
	}
	task.Account.Keys = accounts[task.Account.User].Keys
	if task.revoked() {
		return PasskeyTask{}, errTaskRevoked
	}
	return *task, nil
}

// A TaskStep is how far a [PasskeyTask] is.
type TaskStep int

// The steps. Removing a passkey takes only TaskProve.
const (
	// TaskProve waits for a passkey that the user has.
	TaskProve TaskStep = iota
	// TaskEnrol waits for the new passkey.
	TaskEnrol
	// TaskAdded and TaskRemoved are the ends.
	TaskAdded
	TaskRemoved
)

// A TaskView is a task as its page shows it. Once the task has ended, only Step is set.
type TaskView struct {
	Step TaskStep
	Form TaskForm
	User string
	// Remove is nil if a passkey is to be added. LastKey says that the user has no other.
	Remove  *KeyInfo
	LastKey bool
}

// A TaskForm says which task a form is for, and what its page showed.
type TaskForm struct {
	TaskID  string
	Subject string
}

// PasskeyTask shows one of the browser's tasks.
func (s *Service) PasskeyTask(ctx context.Context, b Browser, id string) (TaskView, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (TaskView, error) {
		accounts, err := s.approvals.Passkeys.Accounts(ctx)
		if err != nil {
			return TaskView{}, err
		}
		result, err := taskResults.Get(ctx, s.expiring, id)
		switch {
		case err != nil:
			return TaskView{}, err
		case result.tookEffect(accounts) && result.Removed:
			return TaskView{Step: TaskRemoved}, nil
		case result.tookEffect(accounts):
			return TaskView{Step: TaskAdded}, nil
		}
		task, err := s.openTask(ctx, b, id)
		if err != nil {
			return TaskView{}, err
		}
		view := TaskView{
			Step: TaskEnrol, Form: TaskForm{TaskID: id, Subject: task.subject()},
			User: task.Account.Label, Remove: task.Remove, LastKey: task.removesLastKey(),
		}
		if task.needsProof() {
			view.Step = TaskProve
		}
		return view, nil
	})
}

// tookEffect reports whether the accounts show the result, which may be nil.
func (r *taskResult) tookEffect(accounts map[string]passkey.Account) bool {
	return r != nil && accounts[r.User].Has(r.KeyID) != r.Removed
}

// PasskeyTaskDone reports whether a task from [Service.PasskeyLink] has made its change. It
// fails if the task no longer can.
func (s *Service) PasskeyTaskDone(ctx context.Context, task PasskeyTask) (bool, error) {
	return pageRequest(ctx, s, Caller{}, func(ctx context.Context) (bool, error) {
		// The accounts first: if the task has changed them, its result is there too.
		accounts, err := s.approvals.Passkeys.Accounts(ctx)
		if err != nil {
			return false, err
		}
		result, err := taskResults.Get(ctx, s.expiring, task.ID)
		if err != nil || result != nil {
			return result.tookEffect(accounts), err
		}
		task.Account.Keys = accounts[task.Account.User].Keys
		if task.revoked() {
			return false, errTaskRevoked
		}
		return false, nil
	})
}

// onTask runs one step of the task that a form shows.
func onTask[T any](ctx context.Context, s *Service, b Browser, form TaskForm, step func(context.Context, passkey.RelyingParty, PasskeyTask) (T, error)) (T, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (none T, _ error) {
		task, err := s.openTask(ctx, b, form.TaskID)
		if err != nil {
			return none, err
		}
		//guard:task-as-shown form.Subject != task.subject() => false
		if form.Subject != task.subject() {
			return none, errTaskChanged
		}
		party, err := s.relyingParty()
		if err != nil {
			return none, err
		}
		return step(ctx, party, task)
	})
}

// BeginProof returns a challenge for a passkey that the task's user has.
func (s *Service) BeginProof(ctx context.Context, b Browser, form TaskForm) (json.RawMessage, error) {
	return onTask(ctx, s, b, form, func(ctx context.Context, party passkey.RelyingParty, task PasskeyTask) (json.RawMessage, error) {
		return party.Challenge(ctx, task.Account, task.subject())
	})
}

// Prove checks the answer to the challenge from [Service.BeginProof]. It completes a removal, or lets an addition go on.
func (s *Service) Prove(ctx context.Context, b Browser, form TaskForm, answer []byte) error {
	_, err := onTask(ctx, s, b, form, func(ctx context.Context, party passkey.RelyingParty, task PasskeyTask) (none struct{}, _ error) {
		proof, err := party.Verify(ctx, task.Account, answer)
		if err != nil {
			return none, err
		}
		//guard:signed-for-this-task proof.Purpose() != task.subject() => false
		if proof.Purpose() != task.subject() {
			return none, passkey.ErrUnproven
		}
		if task.Remove == nil {
			task.ProvenKey = proof.Key()
			return none, openTasks.Put(ctx, s.expiring, entryID(b.Tasks[task.ID]), task, task.Until)
		}
		finish := func() error { return s.finishTask(ctx, b, task, task.Remove.ID) }
		return none, party.Remove(ctx, proof, task.Remove.ID, finish)
	})
	return err
}

// BeginEnrolment returns what a browser needs to make a passkey.
func (s *Service) BeginEnrolment(ctx context.Context, b Browser, form TaskForm) (json.RawMessage, error) {
	return onTask(ctx, s, b, form, func(ctx context.Context, party passkey.RelyingParty, task PasskeyTask) (json.RawMessage, error) {
		if task.needsProof() {
			return nil, passkey.ErrUnproven
		}
		if s.options.Simulated { // the device will list this passkey beside the real ones
			task.Account.Label += " (demo)"
		}
		return party.BeginCreation(ctx, task.Account)
	})
}

// Enrol checks the new passkey, adds it, and returns a [Browser.Session].
func (s *Service) Enrol(ctx context.Context, b Browser, form TaskForm, name string, answer []byte) (secret.Token, error) {
	return onTask(ctx, s, b, form, func(ctx context.Context, party passkey.RelyingParty, task PasskeyTask) (none secret.Token, _ error) {
		key, err := party.FinishCreation(ctx, task.Account, answer)
		if err != nil {
			return none, err
		}
		key.Name, err = oneLine("the name", name, MaxKeyName)
		if err != nil {
			return none, err
		}
		finish := func() error { return s.finishTask(ctx, b, task, key.ID) }
		if err := party.Add(ctx, task.Account, key, task.ProvenKey, finish); err != nil {
			return none, err
		}
		return s.startSession(ctx, task.Account.User, key.ID)
	})
}

// finishTask uses up a task, and audits the change that is about to be stored.
func (s *Service) finishTask(ctx context.Context, b Browser, task PasskeyTask, keyID string) error {
	taken, err := openTasks.Take(ctx, s.expiring, entryID(b.Tasks[task.ID]))
	if taken == nil {
		return cmp.Or[error](err, errNoTask)
	}
	result := taskResult{User: task.Account.User, KeyID: keyID, Removed: task.Remove != nil}
	if err := taskResults.Put(ctx, s.expiring, task.ID, result, time.Now().Add(LinkLifetime)); err != nil {
		return err
	}
	line := pageLine(b.From, task.Account)
	line.Passkey = keyID
	line.Outcome = "by_user"
	line.Event = audit.PasskeyAdded
	if result.Removed {
		line.Event = audit.PasskeyRemoved
	}
	return s.audit.Commit(line)
}
