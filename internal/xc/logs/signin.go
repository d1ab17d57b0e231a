package logs

// signInPath takes in /login, /wp-login.php, /users/sign_in, /api/v1/sessions and /oauth/token.
const signInPath = ".*([lL]og[-_]?[iIoO]n|[sS]ign[-_]?[iIoO]n|/[aA]uthenticate|/auth|/sessions?|/token)([^a-zA-Z].*)?"

// ForSignIns returns the filters for the requests that post to a path named like a sign-in.
func ForSignIns() []Filter {
	return []Filter{Is("method", "POST"), matchingAny(pathField, signInPath)}
}
