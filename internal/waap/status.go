package waap

// IsSuccess reports whether an HTTP status is from 200 to 299.
func IsSuccess(status int) bool {
	const successClass = 2
	return status/100 == successClass
}
