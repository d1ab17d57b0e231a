package xc

import (
	"math"
	"time"
)

const (
	// usualBurst is how many requests an endpoint is sent at once before its limit is known.
	// F5 documents three example limits, and this is the burst of the middle one.
	usualBurst = 30
	// fewInFlight is how many requests may always be in flight to an endpoint that has
	// not refused any. It is also about how many are refused when a limit is first met.
	fewInFlight = 2
	// searchRate, in requests a second, is where the search for a limit starts.
	searchRate = 2.0
	// searchStep, in requests a second, is how much each request raises the rate during that search.
	searchStep = 1.0
	// growthStep is the share by which each request raises the rate at other times,
	// multiplied by the number of requests since the last 429. So the rate stays near a
	// known limit for about 25 requests, and has doubled after 40.
	growthStep = 0.001
	// leastGrowth is how much a measured rate rises each second at least, in requests a
	// second. It lets a server that was left with a small share of a limit catch up.
	leastGrowth = 0.02
	// margin is the share of a measured limit that is used at first.
	margin = 0.9
	// slowestRate, in requests a second, is how often an endpoint that refuses everything is tried.
	slowestRate = 0.1
	// refusalPause is how long nobody sends to an endpoint after a 429.
	refusalPause = time.Second
)

// A stage is how much is known about an endpoint's limit.
type stage int

const (
	noLimitSeen stage = iota
	// searching lasts from the first 429 to the second.
	searching
	measured
)

// An allowance estimates what one endpoint will accept. It is a token bucket, like
// XC's own: a request takes one token, and tokens come back at a steady rate.
//
// A 429 shows that XC's bucket was empty. So the requests that XC accepted between
// two 429s, divided by the time between them, are the rate that is left for this
// server. The allowance goes on a little below that rate, and raises it with every
// request that had to wait, which is how it notices a limit that has risen. Once the
// endpoint has been quiet for long enough to fill the bucket, the limit is forgotten.
type allowance struct {
	stage    stage
	rate     float64 // tokens a second
	tokens   float64
	refilled time.Time
	// growth is the share by which the last request raised the rate.
	growth   float64
	inFlight int

	// sent counts all requests.
	sent int
	// The last 429 that was learnt from: when its request left, how many requests had
	// left when it came back, and the rate that it led to.
	refusedAt     time.Time
	sentAtRefusal int
	learntRate    float64
	pausedUntil   time.Time
}

// A departure says when a request left, and how many left before it.
type departure struct {
	at    time.Time
	index int
}

func newAllowance(now time.Time) allowance {
	return allowance{rate: usualBurst, tokens: usualBurst, refilled: now}
}

// capacity is the size of the bucket: a second's worth of requests, or the usual burst.
func (a *allowance) capacity() float64 { return max(a.rate, usualBurst) }

func (a *allowance) refill(now time.Time) {
	earned := now.Sub(a.refilled).Seconds() * a.rate
	if a.stage == noLimitSeen {
		// This rate is a guess, and far above most limits. It is safe for requests that leave
		// one by one, since the first 429 stops the rest. Tokens for a burst are saved up more slowly.
		untilOne := max(1-a.tokens, 0)
		earned = min(earned, untilOne+earned/usualBurst)
	}
	a.tokens = min(a.tokens+earned, a.capacity())
	a.refilled = now
}

// forgetIfRested drops what is known of a limit if the bucket has filled up. Others
// may have stopped using the endpoint since, and XC's burst may be larger than ours.
func (a *allowance) forgetIfRested(now time.Time) {
	a.refill(now)
	if a.stage == noLimitSeen || a.inFlight > 0 || a.tokens < a.capacity() {
		return
	}
	a.stage = noLimitSeen
	a.rate = usualBurst
	a.growth = 0
}

// delay returns how long the next request must wait.
func (a *allowance) delay(now time.Time) time.Duration {
	a.refill(now)
	if now.Before(a.pausedUntil) {
		return a.pausedUntil.Sub(now)
	}
	if a.tokens >= 1 || (a.stage == noLimitSeen && a.inFlight < fewInFlight) {
		return 0
	}
	return time.Duration(math.Ceil((1 - a.tokens) / a.rate * float64(time.Second)))
}

// take spends a token. If the request had to wait and took the last token, the rate is
// what holds work back, so it is raised.
func (a *allowance) take(waited bool) {
	a.tokens = max(a.tokens-1, 0)
	if !waited || a.tokens >= 1 {
		return
	}
	a.growth += growthStep
	switch a.stage {
	case noLimitSeen:
		const fastestRate = 1e6 // keeps the arithmetic finite
		a.rate = min(a.rate*(1+a.growth), fastestRate)
	case searching:
		a.rate += searchStep
	case measured:
		step := max(a.rate*a.growth, leastGrowth/a.rate)
		// Any faster, and many requests would be in flight before the first 429 came back.
		a.rate += min(step, searchStep)
	}
}

// depart counts a request that leaves now.
func (a *allowance) depart(now time.Time) departure {
	d := departure{at: now, index: a.sent}
	a.sent++
	return d
}

// refused learns from a 429.
func (a *allowance) refused(request departure, now time.Time) {
	if request.at.Before(a.pausedUntil) {
		// It had its turn before the last 429 came back, so it says nothing new.
		a.sentAtRefusal = max(a.sentAtRefusal, request.index+1)
		return
	}
	if a.stage == noLimitSeen {
		a.stage = searching
		a.rate = searchRate
	} else {
		// XC's bucket also held part of a token, on average a half.
		accepted := float64(request.index-a.sentAtRefusal) + 0.5
		elapsed := max(request.at.Sub(a.refusedAt), refusalPause)
		a.stage = measured
		// One unlucky measurement, as when another client has just sent a burst, only halves the rate.
		a.rate = max(margin*accepted/elapsed.Seconds(), a.learntRate/2, slowestRate)
	}
	a.learntRate = a.rate
	a.growth = 0
	a.tokens = 0
	a.refilled = request.at
	a.refusedAt = request.at
	a.sentAtRefusal = a.sent
	a.pausedUntil = now.Add(refusalPause)
}
