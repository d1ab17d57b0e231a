package fanout

// Once returns a function that calls fn the first time, and gives every caller that
// result. A panic becomes its error. Unlike with sync.OnceValues, the others wait on a
// channel, so that a test's fake clock runs on while they do.
func Once[R any](fn func() (R, error)) func() (R, error) {
	var value R
	var err error
	first := make(chan struct{}, 1)
	done := make(chan struct{})
	return func() (R, error) {
		select {
		case first <- struct{}{}:
			err = All(func() (err error) {
				value, err = fn()
				return err
			})
			close(done)
		case <-done:
		}
		return value, err
	}
}
