package service

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

const (
	// maxJobsPerUser and maxJobs bound the background jobs, both running ones and those
	// whose result waits to be collected. The XC client bounds how many of them read whole namespaces.
	maxJobsPerUser = 8
	maxJobs        = 64
	// maxResultLifetime is how long a result waits for the call that collects it.
	maxResultLifetime = 5 * time.Minute
)

// A jobKey is the same for calls that ask for the same work.
type jobKey struct {
	user string
	// call is a hash of the tool and its arguments. An apply has planID instead, so that
	// its reason may be worded differently.
	call   [sha256.Size]byte
	planID string
	// answered marks an apply whose call brought the person's answer to the confirmation form.
	answered bool
	// saysNo marks one whose answer is anything but a yes.
	saysNo bool
}

func keyOf(c *call) jobKey {
	//guard:own-job c.author.User.Key() => ""
	key := jobKey{user: c.author.User.Key()}
	if c.appliesPlan() {
		arguments, err := tool.Decode[tools.ApplyArgs](c.Arguments)
		if err == nil && plan.ValidID(arguments.PlanID) {
			key.planID = arguments.PlanID
			key.answered = c.Confirmation.Answer != nil
			key.saysNo = key.answered && c.Confirmation.Answer.Action != "accept"
			return key
		}
	}
	key.call = quota.Fingerprint(c.tool.Name, c.Arguments)
	return key
}

// backgroundJobs lists the jobs that have outlived their first call.
type backgroundJobs struct {
	mu      sync.Mutex
	entries []*jobEntry // oldest first
}

type jobEntry struct {
	*job
	// expiry is set once the job has ended, and forgets its result.
	expiry *time.Timer
	// outdated is set when the user has changed the tenant since the job began.
	outdated bool
}

// find returns the job that a call with this key joins, or nil.
//
// A call without an answer joins the apply that a yes began. A call with an answer joins
// only a job that began with the same answer, because otherwise its answer would be lost.
func (b *backgroundJobs) find(key jobKey) *job {
	b.mu.Lock()
	defer b.mu.Unlock()
	withAnswer := key
	withAnswer.answered = true
	for _, wanted := range []jobKey{withAnswer, key} {
		for _, entry := range b.entries {
			if entry.key == wanted && !entry.outdated {
				return entry.job
			}
		}
	}
	return nil
}

// add adds j and reports true if there is room, or if dropping a finished job makes some. An
// apply is always added, since it cannot be stopped halfway.
func (b *backgroundJobs) add(j *job) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := func(entry *jobEntry) bool { return entry.key.user == j.key.user }
	anyone := func(*jobEntry) bool { return true }
	hasRoom := b.makeRoom(own, maxJobsPerUser) && b.makeRoom(anyone, maxJobs)
	if !hasRoom && j.key.planID == "" {
		return false
	}
	b.entries = append(b.entries, &jobEntry{job: j})
	return true
}

// makeRoom reports whether there is room for one more of the entries that counted selects.
// If they are at the limit, it drops the oldest that has finished.
func (b *backgroundJobs) makeRoom(counted func(*jobEntry) bool, limit int) bool {
	count := 0
	for _, entry := range b.entries {
		if counted(entry) {
			count++
		}
	}
	if count < limit {
		return true
	}
	oldest := slices.IndexFunc(b.entries, func(entry *jobEntry) bool { return counted(entry) && entry.expiry != nil })
	b.removeAt(oldest)
	return oldest >= 0
}

// keepResult starts the time for which the result of j, which has ended, can be collected.
func (b *backgroundJobs) keepResult(j *job, lifetime time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.index(j); i >= 0 {
		b.entries[i].expiry = time.AfterFunc(lifetime, func() { b.remove(j) })
	}
}

// outdateReads is called after a user's write. It keeps them from joining their earlier jobs
// that read or plan, whose results may not show the write.
func (b *backgroundJobs) outdateReads(user string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, entry := range b.entries {
		if entry.key.user == user && entry.key.planID == "" {
			entry.outdated = true
		}
	}
}

func (b *backgroundJobs) remove(j *job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.removeAt(b.index(j))
}

func (b *backgroundJobs) index(j *job) int {
	return slices.IndexFunc(b.entries, func(entry *jobEntry) bool { return entry.job == j })
}

func (b *backgroundJobs) removeAt(i int) {
	if i < 0 {
		return
	}
	if expiry := b.entries[i].expiry; expiry != nil {
		expiry.Stop()
	}
	b.entries = slices.Delete(b.entries, i, i+1)
}
