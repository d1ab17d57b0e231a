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

// sessions bounds the HTTP sessions of older clients, which seldom end theirs.
// Whoever has the most loses the one that they used least recently, so that
// nobody's abandoned sessions can push out somebody else's.
type sessions struct {
	mu sync.Mutex
	// byUser holds each user's sessions, the most recently used last.
	byUser map[string][]*mcp.ServerSession
	total  int
}

// use notes a request on its session.
func (s *sessions) use(req mcp.Request) {
	session, _ := req.GetSession().(*mcp.ServerSession)
	if session == nil || session.ID() == "" {
		return
	}
	user := req.GetExtra().TokenInfo.UserID
	_, opening := req.GetParams().(*mcp.InitializeParams)

	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.remove(user, session)
	if !known && !opening {
		return // it is being closed
	}
	if s.byUser == nil {
		s.byUser = map[string][]*mcp.ServerSession{}
	}
	s.byUser[user] = append(s.byUser[user], session)
	s.total++
	if !known {
		go s.forget(user, session)
		s.trim(user)
	}
}

func (s *sessions) trim(user string) {
	if s.total > maxSessions {
		for other, open := range s.byUser {
			if len(open) > len(s.byUser[user]) {
				user = other
			}
		}
	} else if len(s.byUser[user]) <= maxSessionsPerUser {
		return
	}
	oldest := s.byUser[user][0]
	s.remove(user, oldest)
	go oldest.Close() //nolint:errcheck // it waits for the session's calls, and nobody is left to tell
}

func (s *sessions) forget(user string, session *mcp.ServerSession) {
	_ = session.Wait() // however it ended
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(user, session)
}

func (s *sessions) remove(user string, session *mcp.ServerSession) bool {
	i := slices.Index(s.byUser[user], session)
	if i < 0 {
		return false
	}
	s.total--
	if s.byUser[user] = slices.Delete(s.byUser[user], i, i+1); len(s.byUser[user]) == 0 {
		delete(s.byUser, user)
	}
	return true
}
