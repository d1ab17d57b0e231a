package sim

import "time"

// sample says whether a visit that raised no event gets an access log record, and
// at which rate. It spaces the records evenly, so that tests are repeatable.
func (t *Tenant) sample(when time.Time) (rate float64, logged bool) {
	const roundingError = 1e-9

	rate = 1 / float64(max(t.options.SampleEvery, 1))
	if t.options.SampleRateAt != nil {
		rate = t.options.SampleRateAt(when)
	}
	t.unlogged += rate
	if t.unlogged < 1-roundingError {
		return rate, false
	}
	t.unlogged--
	return rate, true
}
