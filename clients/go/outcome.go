package turnpike

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "turnpike/turnpikev1"
)

// Error is a refused request or an unfinished turn.
type Error struct {
	// Reason is such as QUOTA, or else the stop or the gRPC status.
	Reason    string
	Message   string
	Retryable bool
	// RetryAfter is zero when nobody said.
	RetryAfter time.Duration
	// TurnID and Notices are those of the [Result]. A refused request has neither.
	TurnID  string
	Notices []*pb.Notice
}

func (e *Error) Error() string { return e.Reason + ": " + e.Message }

// Result is the end of a turn, and its validated JSON if it has any.
type Result struct {
	Done *pb.Done
	JSON string
}

// TurnID names the turn in the server's logs and traces.
func (r Result) TurnID() string { return r.Done.GetTurnId() }

// Notices gives what the server did on the host's behalf, in order.
func (r Result) Notices() []*pb.Notice { return r.Done.GetNotices() }

// Err is nil only if the turn completed.
func (r Result) Err() error {
	kind := r.Done.GetStop().GetKind()
	if kind == pb.StopKind_STOP_KIND_COMPLETED {
		return nil
	}
	err := newError(r.Done.GetError(), strings.TrimPrefix(kind.String(), "STOP_KIND_"))
	err.TurnID = r.TurnID()
	err.Notices = r.Notices()
	return err
}

// Parse reads the structured answer into target. It fails unless the turn completed.
func (r Result) Parse(target any) error {
	if err := r.Err(); err != nil {
		return err
	}
	return json.Unmarshal([]byte(cmp.Or(r.JSON, r.Done.Text)), target)
}

func newError(failure *pb.Error, reason string) *Error {
	if failure.GetReason() != pb.ErrorReason_ERROR_REASON_UNSPECIFIED {
		reason = strings.TrimPrefix(failure.Reason.String(), "ERROR_REASON_")
	}
	return &Error{
		Reason:     reason,
		Message:    failure.GetMessage(),
		Retryable:  failure.GetRetryable(),
		RetryAfter: failure.GetRetryAfter().AsDuration(),
	}
}

func fromStatus(err error, trailer metadata.MD) error {
	refusal, isStatus := status.FromError(err)
	if err == nil || !isStatus {
		return err
	}
	failure := &pb.Error{Retryable: refusal.Code() == codes.Unavailable}
	for _, encoded := range trailer.Get("turnpike-error-bin") {
		_ = proto.Unmarshal([]byte(encoded), failure)
	}
	failure.Message = refusal.Message()
	return newError(failure, code.Code(refusal.Code()).String())
}
