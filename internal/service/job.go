package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

const (
	// maxCallWait is how long a call waits for its job. Common clients give up after 60 seconds.
	maxCallWait = 45 * time.Second
	// maxReadTime bounds the reads of one job.
	maxReadTime = 15 * time.Minute
)

// A job is the work that a call asks for. It runs in a goroutine of its own, so that it
// can outlive the call. It then is a background job, which the same call can join.
type job struct {
	key jobKey
	// requestID is that of the call that started the job.
	requestID string
	started   time.Time
	reader    *xc.Reader
	cancel    context.CancelCauseFunc
	progress  progress.Relay
	// questions carries the job's questions for the person to a call that is waiting for it.
	questions chan pendingQuestion

	// done is closed once outcome is set.
	done    chan struct{}
	outcome outcome

	mu         sync.Mutex // guards the two fields below, so that a job cannot go into the background as it ends
	ended      bool
	background bool
}

// An outcome is how a job ended.
type outcome struct {
	result Result
	err    error
	// line has what the job learnt for the audit trail, such as its target.
	line audit.Line
}

type pendingQuestion struct {
	// ctx ends when the job no longer waits for the answer.
	ctx      context.Context
	question *Question
	answer   chan plan.Answer
}

// startJob begins the work of c. Only the job's own cancel, or the server's stop, ends it early.
func (s *Service) startJob(ctx context.Context, c *call) *job {
	j := &job{
		key: keyOf(c), requestID: c.author.Line.RequestID, started: c.started, reader: c.author.XC,
		questions: make(chan pendingQuestion), done: make(chan struct{}),
	}
	ctx, leave := s.calls.enter(context.WithoutCancel(ctx))
	ctx, j.cancel = context.WithCancelCause(ctx)
	ctx = progress.Listen(ctx, j.progress.Report)

	work := *c // the job's copy, since the call may end first
	if work.Confirmation.Ask != nil {
		work.Confirmation.Ask = j.ask
	}
	go func() {
		defer leave()
		defer close(j.done)
		result, err := s.execute(ctx, &work)
		if mayHaveWritten(&work, result, err) {
			s.jobs.outdateReads(j.key.user)
		}
		wasInBackground := j.end()
		if wasInBackground {
			// No call may ever come for the result, so the end has an audit line of its own.
			err = s.writeOutcome(audit.WorkEnded, &work, result, err)
			s.jobs.keepResult(j, s.resultLifetime(&work))
		}
		j.outcome = outcome{result: result, err: err, line: work.author.Line}
	}()
	return j
}

// resultLifetime is how long the result of c's job waits to be collected. A plan that is
// collected late must still have time to be confirmed.
func (s *Service) resultLifetime(c *call) time.Duration {
	if c.tool.Plan != nil {
		return min(maxResultLifetime, s.config.PlanTTL/2)
	}
	return maxResultLifetime
}

// end marks the job as over, and reports whether it had gone into the background.
func (j *job) end() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ended = true
	return j.background
}

// ask passes a question to a call that waits for the job, or to the next one that joins it.
func (j *job) ask(ctx context.Context, q *Question) plan.Answer {
	pending := pendingQuestion{ctx: ctx, question: q, answer: make(chan plan.Answer, 1)}
	select {
	case j.questions <- pending:
		return <-pending.answer
	case <-ctx.Done():
		return plan.Answer{Nonce: q.Challenge}
	}
}

// await returns the job's result, or says that it is still working once the call has
// waited long enough. The time that a person takes over a question does not count.
func (s *Service) await(ctx context.Context, c *call, j *job) (Result, error) {
	stopFollowing := j.progress.Follow(ctx)
	defer stopFollowing()
	joined := c.author.Line.Joins != ""
	questions := j.questions
	if joined && !c.Confirmation.reachesPerson() {
		questions = nil
	}
	deadline := c.started.Add(maxCallWait)
	for {
		select {
		case <-j.done:
			return s.collect(c, j)

		case pending := <-questions:
			asked := time.Now()
			pending.askPerson(ctx, c.Confirmation)
			deadline = deadline.Add(time.Since(asked))

		case <-time.After(time.Until(deadline)):
			err := s.moveToBackground(j)
			if !errors.Is(err, errJobEnded) {
				c.author.Line.PlanID = j.key.planID
				return Result{}, err
			}
			return s.collect(c, j)

		case <-ctx.Done():
			if joined && !errors.Is(context.Cause(ctx), errStopped) {
				return Result{}, errLeftJob
			}
			// A write that has begun goes on, and the call's audit line must say how it ended.
			j.cancel(context.Cause(ctx))
			return s.collect(c, j)
		}
	}
}

// askPerson asks the question, for as long as both the call and the job wait.
func (p pendingQuestion) askPerson(ctx context.Context, person Confirmation) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(p.ctx, cancel)
	defer stopWatching()
	answer := plan.Answer{Nonce: p.question.Challenge}
	defer func() { p.answer <- answer }() // also after a panic, so that the job ends
	answer = person.Ask(ctx, p.question)
}

// reachesPerson reports whether a question can be asked while the call waits.
func (c Confirmation) reachesPerson() bool { return c.Ask != nil && (c.CanAsk || c.CanOpen) }

// collect waits for the job's end, and gives its outcome to c. The next such call starts afresh.
func (s *Service) collect(c *call, j *job) (Result, error) {
	<-j.done
	s.jobs.remove(j)
	line := &c.author.Line
	learnt := j.outcome.line
	line.PlanID = learnt.PlanID
	line.Reason = learnt.Reason
	line.Ref = learnt.Ref
	line.Subject = learnt.Subject
	return j.outcome.result, j.outcome.err
}

var (
	errJobEnded = errors.New("the job has just ended")
	errLeftJob  = fault.New(fault.Cancelled, "the caller cancelled the call, or left").
			Then("the work that an earlier call began goes on; make the same call again for its result")
	errTooManyJobs = fault.New(fault.RateLimited, "this call needs more time, and too many long calls are running already").
			Then("repeat the calls that answered still_working until they are done, then make this one again")
)

// moveToBackground lets the job outlive its call, and returns the error that says so.
// If there is no room, it cancels the job instead.
func (s *Service) moveToBackground(j *job) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended {
		return errJobEnded
	}
	if !j.background && !s.jobs.add(j) {
		j.cancel(errTooManyJobs)
		return errTooManyJobs
	}
	j.background = true

	howFar := "XC has answered " + prose.Count(j.reader.Answered(), "request")
	if update, ok := j.progress.Latest(); ok {
		howFar = update.String() + ", and " + howFar
	}
	return fault.New(fault.StillWorking, "not done after %.0f s: %s", time.Since(j.started).Seconds(), howFar).
		Then("the work goes on; make the same call again, with the same arguments, to wait for its result")
}

// mayHaveWritten reports whether a call with this result may have changed the tenant.
func mayHaveWritten(c *call, result Result, err error) bool {
	if !c.appliesPlan() {
		return false
	}
	if err == nil {
		return result.Question == nil
	}
	return fault.Is(err, fault.PartlyApplied) || fault.Is(err, fault.OutcomeUnknown) || fault.Is(err, fault.NotApplied)
}
