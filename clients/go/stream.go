package turnpike

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc/metadata"

	pb "turnpike/turnpikev1"
)

type events interface {
	Recv() (*pb.TurnEvent, error)
	Trailer() metadata.MD
}

// hosted answers each question before it passes it on.
type hosted struct {
	pb.TurnService_RunHostedTurnClient
	options Options
}

func (h hosted) Recv() (*pb.TurnEvent, error) {
	event, err := h.TurnService_RunHostedTurnClient.Recv()
	if question := event.GetHostRequest(); question != nil {
		_ = h.Send(&pb.HostMessage{Kind: &pb.HostMessage_Reply{Reply: h.options.answer(h.Context(), question)}})
	}
	return event, err
}

// progress is what a turn's events have told so far. The done of a lost stream or a lost replica lacks it.
type progress struct {
	turnID  string
	notices []*pb.Notice
}

// take notes what an event tells, or fills in what a done lacks.
func (p *progress) take(event *pb.TurnEvent) {
	switch event := event.Event.(type) {
	case *pb.TurnEvent_Started:
		p.turnID = event.Started.TurnId
	case *pb.TurnEvent_Notice:
		p.notices = append(p.notices, event.Notice)
	case *pb.TurnEvent_Done:
		if event.Done.TurnId == "" {
			event.Done.TurnId = p.turnID
		}
		if len(event.Done.Notices) == 0 {
			event.Done.Notices = p.notices
		}
	}
}

// follow passes a stream's events on, and ends them with done even if the stream breaks.
func follow(ctx context.Context, conversation *Conversation, turnID string, open func(context.Context) (events, error)) iter.Seq2[*pb.TurnEvent, error] {
	return func(yield func(*pb.TurnEvent, error) bool) {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		stream, err := open(ctx)
		if err != nil {
			yield(nil, fromStatus(err, nil))
			return
		}
		seen := progress{turnID: turnID}
		for started := false; ; started = true {
			event, err := stream.Recv()
			switch {
			case err == nil:
				if conversation != nil {
					conversation.Apply(event)
				}
			case ctx.Err() != nil:
				yield(nil, ctx.Err())
				return
			case !started && !errors.Is(err, io.EOF):
				yield(nil, fromStatus(err, stream.Trailer()))
				return
			default:
				event = &pb.TurnEvent{Event: &pb.TurnEvent_Done{Done: &pb.Done{Stop: &pb.Stop{Kind: pb.StopKind_STOP_KIND_STREAM_INCOMPLETE}}}}
			}
			seen.take(event)
			if !yield(event, nil) || event.GetDone() != nil {
				return
			}
		}
	}
}
