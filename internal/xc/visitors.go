package xc

// ShowsValues reports whether the operator lets log records show what visitors entered.
func (r *Reader) ShowsValues() bool { return r.client.config.ShowValues }
