package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// resourceExhausted is the gRPC code of both a rate limit and a full quota.
const resourceExhausted = 8

// refusal is an error as XC's gRPC gateway reports it.
type refusal struct {
	status  int
	message string
	detail  string
	code    int // the gRPC code, if it is not the one that goes with the status
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

// refusalOf makes a 400 of any error that does not name its own status.
func refusalOf(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	return refuse(http.StatusBadRequest, "%v", err)
}

func (r *refusal) reply() reply {
	details := []Doc{}
	if r.detail != "" {
		// XC prints an encoded protobuf here, length bytes and all.
		details = append(details, Doc{
			"type_url": "type.googleapis.com/ves.io.stdlib.server.error.Error",
			"value":    fmt.Sprintf("\n%c%s\x12:%s", len(r.detail)%128, r.detail, time.Now().UTC()),
		})
	}
	return reply{r.status, encode(Doc{"code": cmp.Or(r.code, grpcCode(r.status)), "details": details, "message": r.message})}
}

func grpcCode(status int) int {
	switch status {
	case http.StatusBadRequest:
		return 3
	case http.StatusGatewayTimeout:
		return 4
	case http.StatusNotFound:
		return 5
	case http.StatusConflict:
		return 6
	case http.StatusForbidden:
		return 7
	case http.StatusTooManyRequests:
		return resourceExhausted
	case http.StatusServiceUnavailable:
		return 14
	case http.StatusUnauthorized:
		return 16
	}
	return 13
}
