package mcpserver

import (
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxSessionsPerUser = 16
	maxSessions        = 10_000
)

// sessions limits the number of HTTP sessions, since older clients seldom end theirs. At the
// limit, the user who has the most loses their least recently used idle session. So one
// user's abandoned sessions cannot push out another's.
type sessions struct {
	mu sync.Mutex
	// byUser holds each user's sessions, the most recently used last.
	byUser map[string][]*trackedSession
	total  int
}

type trackedSession struct {
	session *mcp.ServerSession
	// requests counts those that are being handled, such as a call whose dialog is open.
	requests int
}

// use counts a request on its session, until done is called.
func (s *sessions) use(req mcp.Request) (done func()) {
	session, _ := req.GetSession().(*mcp.ServerSession)
	if session == nil || session.ID() == "" {
		return func() {}
	}
	user := req.GetExtra().TokenInfo.UserID
	_, opening := req.GetParams().(*mcp.InitializeParams)

	s.mu.Lock()
	defer s.mu.Unlock()
	// The session is taken off its list and appended again, as the most recently used.
	tracked := s.remove(user, session)
	if tracked == nil && !opening {
		return func() {} // it is being closed
	}
	if tracked == nil {
		tracked = &trackedSession{session: session}
		s.makeRoom(user)
		go s.forgetWhenEnded(user, session)
	}
	if s.byUser == nil {
		s.byUser = map[string][]*trackedSession{}
	}
	s.byUser[user] = append(s.byUser[user], tracked)
	s.total++
	tracked.requests++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		tracked.requests--
	}
}

// makeRoom ends one session if a new one of user's would be too many.
func (s *sessions) makeRoom(user string) {
	if s.total < maxSessions && len(s.byUser[user]) < maxSessionsPerUser {
		return
	}
	loser := user
	for other, open := range s.byUser {
		if len(open) > len(s.byUser[loser]) {
			loser = other
		}
	}
	candidates := s.byUser[loser]
	firstIdle := slices.IndexFunc(candidates, func(t *trackedSession) bool { return t.requests == 0 })
	session := candidates[max(firstIdle, 0)].session
	s.remove(loser, session)
	go session.Close() //nolint:errcheck // it waits for the session's calls, and nobody is left to tell
}

func (s *sessions) forgetWhenEnded(user string, session *mcp.ServerSession) {
	_ = session.Wait() // however it ended
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(user, session)
}

// remove takes a session off the list and returns its entry, or nil if it had none.
func (s *sessions) remove(user string, session *mcp.ServerSession) *trackedSession {
	i := slices.IndexFunc(s.byUser[user], func(t *trackedSession) bool { return t.session == session })
	if i < 0 {
		return nil
	}
	tracked := s.byUser[user][i]
	s.total--
	s.byUser[user] = slices.Delete(s.byUser[user], i, i+1)
	if len(s.byUser[user]) == 0 {
		delete(s.byUser, user)
	}
	return tracked
}
