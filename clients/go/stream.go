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

func follow(ctx context.Context, conversation *Conversation, open func(context.Context) (events, error)) iter.Seq2[*pb.TurnEvent, error] {
	return func(yield func(*pb.TurnEvent, error) bool) {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		stream, err := open(ctx)
		if err != nil {
			yield(nil, fromStatus(err, nil))
			return
		}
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
			if !yield(event, nil) || event.GetDone() != nil {
				return
			}
		}
	}
}
