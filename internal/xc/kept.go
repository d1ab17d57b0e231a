package xc

import (
	"slices"
	"sync"
	"time"
)

const (
	keptFor = 5 * time.Minute
	// keptBytes and keptAnswers are for all users together. The oldest answers go first.
	keptBytes   = 24 << 20
	keptAnswers = 512
)

// kept holds long results between the calls that read their pages, so that XC is asked only once.
type kept struct {
	mu      sync.Mutex
	answers []*answer
	bytes   int
}

type answer struct {
	question question
	value    any
	bytes    int
	expiry   *time.Timer
}

// A question identifies an answer. It includes the token, because what XC shows depends on its role.
type question struct {
	user tokenHash
	text string
}

func (r *Reader) question(text string) question {
	//guard:own-pages hashOf(r.token) => tokenHash{}
	return question{hashOf(r.token), text}
}

// Keep holds, for a few minutes, an answer of about so many bytes that was made of
// this Reader's reads. Nobody may change it afterwards.
func (r *Reader) Keep(question string, value any, bytes int) {
	k := r.client.kept
	a := &answer{question: r.question(question), value: value, bytes: bytes}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.drop(k.index(a.question))
	if bytes > keptBytes {
		return
	}
	for k.bytes+bytes > keptBytes || len(k.answers) == keptAnswers {
		k.drop(0)
	}
	a.expiry = time.AfterFunc(keptFor, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.drop(slices.Index(k.answers, a))
	})
	k.answers = append(k.answers, a)
	k.bytes += bytes
}

// Kept returns what a Reader with the same token last kept for question, or nil.
func (r *Reader) Kept(question string) any {
	k := r.client.kept
	k.mu.Lock()
	defer k.mu.Unlock()
	if i := k.index(r.question(question)); i >= 0 {
		return k.answers[i].value
	}
	return nil
}

func (k *kept) index(q question) int {
	return slices.IndexFunc(k.answers, func(a *answer) bool { return a.question == q })
}

func (k *kept) drop(i int) {
	if i >= 0 {
		k.answers[i].expiry.Stop()
		k.bytes -= k.answers[i].bytes
		k.answers = slices.Delete(k.answers, i, i+1)
	}
}
