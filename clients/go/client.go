// Package turnpike is a client for Turnpike, which runs whole LLM agent turns over gRPC.
package turnpike

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"iter"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "turnpike/turnpikev1"
)

const retryReads = `{"methodConfig": [{
	"name": [{"service": "turnpike.v1.CatalogService"}, {"service": "turnpike.v1.ProfileService", "method": "ListProfiles"},
		{"service": "turnpike.v1.ProfileService", "method": "GetProfile"}, {"service": "turnpike.v1.ProfileService", "method": "ListTools"}],
	"retryPolicy": {"maxAttempts": 4, "initialBackoff": "0.1s", "maxBackoff": "2s", "backoffMultiplier": 3, "retryableStatusCodes": ["UNAVAILABLE"]}
}]}`

// Config says how to reach a server.
type Config struct {
	// Key defaults to TURNPIKE_API_KEY.
	Key string
	// TLS is nil for plain text.
	TLS *tls.Config
}

// Client is safe for concurrent use. For any other RPC, use a generated client on Conn.
type Client struct {
	Conn *grpc.ClientConn
}

type bearer string

func (key bearer) RequireTransportSecurity() bool { return false }

func (key bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + strings.TrimSpace(string(key))}, nil
}

// Connect makes a client, which connects on first use.
func Connect(address string, config Config) (*Client, error) {
	transport := insecure.NewCredentials()
	if config.TLS != nil {
		transport = credentials.NewTLS(config.TLS)
	}
	conn, err := grpc.NewClient(address,
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(bearer(cmp.Or(config.Key, os.Getenv("TURNPIKE_API_KEY")))),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		grpc.WithDefaultServiceConfig(retryReads))
	if err != nil {
		return nil, err
	}
	return &Client{conn}, nil
}

// Close ends the connection, and with it the turns that are not detachable.
func (c *Client) Close() error { return c.Conn.Close() }

// Run runs a turn to its end. Once it has started, it is never retried.
// The error is a refusal; for how the turn ended, see [Result.Err].
func (c *Client) Run(ctx context.Context, request *pb.RunTurnRequest, options Options) (Result, error) {
	var result Result
	for event, err := range c.Stream(ctx, request, options) {
		if err != nil {
			return result, err
		}
		if structured := event.GetStructured(); structured != nil && !structured.Partial {
			result.JSON = structured.Json
		}
		result.Done = event.GetDone()
	}
	return result, nil
}

// Stream gives a turn's events, the last of which is done. Leaving the loop cancels the turn.
func (c *Client) Stream(ctx context.Context, request *pb.RunTurnRequest, options Options) iter.Seq2[*pb.TurnEvent, error] {
	return func(yield func(*pb.TurnEvent, error) bool) {
		start, err := options.start(request)
		if err != nil {
			yield(nil, err)
			return
		}
		for event, err := range c.send(ctx, start, options) {
			if canGoWithoutToken(start.Request, err) {
				retry := proto.CloneOf(start)
				retry.Request.Resume = nil
				c.send(ctx, retry, options)(yield)
				return
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// canGoWithoutToken says whether a refused request is worth sending again with no resume. New input needs the token
// only to close the paused calls, so a bad one must not stop the user from talking.
func canGoWithoutToken(request *pb.RunTurnRequest, err error) bool {
	refusal, isRefusal := errors.AsType[*Error](err)
	if !isRefusal || (refusal.Reason != "BAD_TOKEN" && refusal.Reason != "EXPIRED_TOKEN") {
		return false
	}
	if request.GetResume() == nil || len(request.Resume.Decisions) > 0 || len(request.Resume.Answers) > 0 {
		return false
	}
	input := request.GetInput()
	return input.GetText() != "" || len(input.GetAttachments()) > 0 || len(input.GetVoice()) > 0
}

func (c *Client) send(ctx context.Context, start *pb.Start, options Options) iter.Seq2[*pb.TurnEvent, error] {
	return follow(ctx, options.Conversation, "", func(ctx context.Context) (events, error) {
		if len(start.Hooks) == 0 {
			return pb.NewTurnServiceClient(c.Conn).RunTurn(ctx, start.Request)
		}
		stream, err := pb.NewTurnServiceClient(c.Conn).RunHostedTurn(ctx)
		if err != nil {
			return nil, err
		}
		// Why a send failed is told by the next Recv.
		_ = stream.Send(&pb.HostMessage{Kind: &pb.HostMessage_Start{Start: start}})
		return hosted{stream, options}, nil
	})
}

// Attach gives a detachable turn's events. The conversation may be nil.
func (c *Client) Attach(ctx context.Context, request *pb.AttachTurnRequest, conversation *Conversation) iter.Seq2[*pb.TurnEvent, error] {
	return follow(ctx, conversation, request.GetTurnId(), func(ctx context.Context) (events, error) {
		return pb.NewTurnServiceClient(c.Conn).AttachTurn(ctx, request)
	})
}

// Cancel stops a turn, whose stream still ends with done.
func (c *Client) Cancel(ctx context.Context, turnID, subject string) error {
	var trailer metadata.MD
	_, err := pb.NewTurnServiceClient(c.Conn).CancelTurn(ctx, &pb.CancelTurnRequest{TurnId: turnID, Subject: subject}, grpc.Trailer(&trailer))
	return fromStatus(err, trailer)
}

// Models gives the catalog's models that fit a query, page after page.
func (c *Client) Models(ctx context.Context, query *pb.ListModelsRequest) iter.Seq2[*pb.CatalogModel, error] {
	return func(yield func(*pb.CatalogModel, error) bool) {
		for request := proto.CloneOf(query); ; {
			var trailer metadata.MD
			page, err := pb.NewCatalogServiceClient(c.Conn).ListModels(ctx, request, grpc.Trailer(&trailer))
			if err != nil {
				yield(nil, fromStatus(err, trailer))
				return
			}
			for _, model := range page.Models {
				if !yield(model, nil) {
					return
				}
			}
			if request.PageToken = page.NextPageToken; request.PageToken == "" {
				return
			}
		}
	}
}
