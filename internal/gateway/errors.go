package gateway

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rangekv/rangekv/kv"
)

// statuses is how each protocol reports a failure.
type statuses struct {
	grpc codes.Code
	http int
}

// errorTable has every failure that a session returns. UnknownOutcome shares
// its statuses with no other, since it alone may have had an effect.
var errorTable = map[kv.Code]statuses{
	kv.NotFound:        {codes.NotFound, http.StatusNotFound},
	kv.NoKeyspace:      {codes.NotFound, http.StatusNotFound},
	kv.ConditionFailed: {codes.FailedPrecondition, http.StatusPreconditionFailed},
	kv.Invalid:         {codes.InvalidArgument, http.StatusBadRequest},
	kv.TooLarge:        {codes.InvalidArgument, http.StatusRequestEntityTooLarge},
	kv.NotCounter:      {codes.FailedPrecondition, http.StatusBadRequest},
	kv.Overflow:        {codes.OutOfRange, http.StatusBadRequest},
	kv.HistoryGone:     {codes.OutOfRange, http.StatusGone},
	kv.DiskFull:        {codes.ResourceExhausted, http.StatusInsufficientStorage},
	kv.Overloaded:      {codes.ResourceExhausted, http.StatusTooManyRequests},
	kv.Unavailable:     {codes.Unavailable, http.StatusServiceUnavailable},
	kv.UnknownOutcome:  {codes.DeadlineExceeded, http.StatusGatewayTimeout},
	kv.Conflict:        {codes.Aborted, http.StatusConflict},
	kv.TooWide:         {codes.InvalidArgument, http.StatusBadRequest},
	kv.NoIndex:         {codes.NotFound, http.StatusNotFound},
	kv.Duplicate:       {codes.AlreadyExists, http.StatusConflict},
	kv.Unauthenticated: {codes.Unauthenticated, http.StatusUnauthorized},
	kv.Forbidden:       {codes.PermissionDenied, http.StatusForbidden},
	kv.Refused:         {codes.FailedPrecondition, http.StatusConflict},
}

func statusesOf(code kv.Code) statuses {
	if s, ok := errorTable[code]; ok {
		return s
	}
	// A newer node may answer with a code that this one has never heard of.
	return statuses{codes.Internal, http.StatusInternalServerError}
}

// grpcError returns the status that reports err. Its detail lets a caller tell
// it from a status that gRPC made up, which promises nothing about a write.
func grpcError(err error) error {
	code := kv.CodeOf(err)
	plain := status.New(statusesOf(code).grpc, err.Error())
	detailed, err := plain.WithDetails(&errdetails.ErrorInfo{Domain: "rangekv", Reason: strings.ToUpper(code.String())})
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}

// httpError is a failure as HTTP reports it.
type httpError struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func httpErrorOf(err error) httpError {
	code := kv.CodeOf(err)
	return httpError{status: statusesOf(code).http, Code: code.String(), Message: err.Error()}
}

// line returns the error as a line of JSON.
func (e httpError) line() []byte {
	line, _ := json.Marshal(map[string]httpError{"error": e}) // strings always encode
	return append(line, '\n')
}

func (e httpError) send(w http.ResponseWriter) {
	if e.status == http.StatusUnauthorized {
		challenge(w.Header())
	}
	send(w, e.status, "application/json", e.line())
}

// send writes a whole response. If that fails, there is nobody left to tell.
func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
