package turnpike

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"

	pb "turnpike/turnpikev1"
)

// Options are what a turn may be given. Each is optional.
//
// An error or a panic from any of the functions goes to the default [slog.Logger]. Only a [ToolError] is sent on.
type Options struct {
	Conversation *Conversation
	Tools        []Tool
	// Output is a value of the type of a structured answer, or a pointer to one.
	Output any
	// Approve says whether a call that needs approval may run. Without it the turn pauses.
	Approve func(context.Context, *pb.ToolCall) (bool, error)
	// Elicit gives the user's answer to an MCP server's question. Without it, or if the answer is nil, the turn pauses.
	Elicit func(context.Context, *pb.Elicitation) (*pb.ElicitationAnswer, error)
	// Hooks answer any other question.
	Hooks map[pb.Hook]func(context.Context, *pb.HostRequest) (*pb.HostReply, error)
}

// Tool is a function that the model may call.
type Tool struct {
	// Confirm makes every call wait for approval. A Tool is a value, so set it before the tool is copied into a slice.
	Confirm bool

	name, description string
	input             reflect.Type
	run               func(context.Context, string) (any, error)
}

// ToolError tells the model why a tool failed. If it is wrapped, the model still reads only its Message.
type ToolError struct {
	Message string
}

func (e *ToolError) Error() string { return e.Message }

// NewTool declares a function by its input struct. The model learns of its error only that the tool failed, unless
// that is a [ToolError].
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	return Tool{
		name:        name,
		description: description,
		input:       reflect.TypeFor[In](),
		run: func(ctx context.Context, arguments string) (any, error) {
			var input In
			if err := json.Unmarshal([]byte(arguments), &input); err != nil {
				// The error may come from the host's own UnmarshalJSON, so its text is only for the log.
				return nil, errors.Join(err, &ToolError{Message: "The arguments are not valid."})
			}
			return run(ctx, input)
		},
	}
}

// check refuses options that leave it unclear whether a call needs approval, or who gives it.
func (o Options) check() error {
	names := map[string]bool{}
	for _, tool := range o.Tools {
		if tool.run == nil {
			return errors.New("turnpike: a tool must be made by NewTool")
		}
		if names[tool.name] {
			return fmt.Errorf("turnpike: two tools are named %q", tool.name)
		}
		names[tool.name] = true
	}
	if o.Approve != nil && o.Hooks[pb.Hook_HOOK_APPROVE] != nil {
		return errors.New("turnpike: give Approve or Hooks[HOOK_APPROVE], not both")
	}
	if o.Elicit != nil && o.Hooks[pb.Hook_HOOK_ELICIT] != nil {
		return errors.New("turnpike: give Elicit or Hooks[HOOK_ELICIT], not both")
	}
	return nil
}

// start gives a copy of the request with what the options add to it, and the kinds of question that they answer.
func (o Options) start(given *pb.RunTurnRequest) (*pb.Start, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	request := proto.CloneOf(given)
	for _, tool := range o.Tools {
		parameters, err := schemaJSON(tool.input)
		if err != nil {
			return nil, err
		}
		declaration := &pb.ToolDeclaration{Name: tool.name, Description: tool.description, ParametersJson: parameters}
		if tool.Confirm {
			declaration.PermissionTier = pb.PermissionTier_PERMISSION_TIER_ALWAYS_CONFIRM
		}
		request.DynamicTools = append(request.DynamicTools, declaration)
	}
	if o.Output != nil {
		schema, err := schemaJSON(reflect.TypeOf(o.Output))
		if err != nil {
			return nil, err
		}
		request.OutputSchemaJson = schema
	}
	// Speech is set on a request after Say has built it, so Say could not know that there is new input.
	hasSpeech := len(request.GetInput().GetVoice()) > 0
	if hasSpeech && request.Resume == nil && o.Conversation != nil && o.Conversation.ResumeToken() != "" {
		request.Resume = &pb.Resume{Token: o.Conversation.ResumeToken()}
	}

	hooks := slices.Collect(maps.Keys(o.Hooks))
	if len(o.Tools) > 0 {
		hooks = append(hooks, pb.Hook_HOOK_RUN_TOOL)
	}
	if o.Approve != nil {
		hooks = append(hooks, pb.Hook_HOOK_APPROVE)
	}
	if o.Elicit != nil {
		hooks = append(hooks, pb.Hook_HOOK_ELICIT)
	}
	return &pb.Start{Request: request, Hooks: hooks}, nil
}

func (o Options) answer(ctx context.Context, question *pb.HostRequest) *pb.HostReply {
	reply, err := o.ask(ctx, question)
	if err != nil {
		text := reportFailure(ctx, question, err)
		reply = &pb.HostReply{Answer: &pb.HostReply_Failed{Failed: text}}
	} else if reply == nil {
		reply = &pb.HostReply{Answer: &pb.HostReply_Later{Later: &pb.Later{}}}
	}
	reply.RequestId = question.Id
	return reply
}

// ask calls the function that answers the question. The reply is nil if there is none, and a panic becomes an error.
func (o Options) ask(ctx context.Context, question *pb.HostRequest) (reply *pb.HostReply, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	if call := question.GetRunTool(); call != nil {
		for _, tool := range o.Tools {
			if tool.name == call.Name {
				return runTool(ctx, tool, call)
			}
		}
	}
	if call := question.GetApprove(); call != nil && o.Approve != nil {
		approved, err := o.Approve(ctx, call)
		if err != nil {
			return nil, err
		}
		return &pb.HostReply{Answer: &pb.HostReply_Approve{Approve: newDecision(call.Id, approved)}}, nil
	}
	if elicitation := question.GetElicit(); elicitation != nil && o.Elicit != nil {
		answer, err := o.Elicit(ctx, elicitation)
		if err != nil || answer == nil {
			return nil, err
		}
		return &pb.HostReply{Answer: &pb.HostReply_Elicit{Elicit: answer}}, nil
	}
	if hook := o.Hooks[hookOf(question)]; hook != nil {
		return hook(ctx, question)
	}
	return nil, nil
}

func runTool(ctx context.Context, tool Tool, call *pb.ToolCall) (*pb.HostReply, error) {
	output, err := tool.run(ctx, call.ArgumentsJson)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(output)
	if err != nil {
		return nil, err
	}
	result := &pb.ToolResult{Value: &pb.ToolResult_ResultJson{ResultJson: string(encoded)}}
	return &pb.HostReply{Answer: &pb.HostReply_RunTool{RunTool: result}}, nil
}

// reportFailure logs an error, whose text can hold secrets, and gives the words that may leave this process.
func reportFailure(ctx context.Context, question *pb.HostRequest, err error) string {
	toolError, _ := errors.AsType[*ToolError](err)
	call := question.GetRunTool()
	switch {
	case toolError != nil && err == error(toolError):
		// There is nothing more to it than what is sent.
	case call != nil:
		slog.ErrorContext(ctx, "turnpike: a tool failed", "tool", call.Name, "error", err)
	default:
		slog.ErrorContext(ctx, "turnpike: a hook failed", "hook", hookOf(question).String(), "error", err)
	}
	switch {
	case toolError != nil:
		return strings.ToValidUTF8(toolError.Message, "?")
	case call != nil:
		return "The tool failed."
	default:
		return "The hook failed."
	}
}

func hookOf(question *pb.HostRequest) pb.Hook {
	switch question.Question.(type) {
	case *pb.HostRequest_RunTool:
		return pb.Hook_HOOK_RUN_TOOL
	case *pb.HostRequest_Approve:
		return pb.Hook_HOOK_APPROVE
	case *pb.HostRequest_LoadTools:
		return pb.Hook_HOOK_LOAD_TOOLS
	case *pb.HostRequest_Validate:
		return pb.Hook_HOOK_VALIDATE
	case *pb.HostRequest_JudgeEgress:
		return pb.Hook_HOOK_JUDGE_EGRESS
	case *pb.HostRequest_DecideCompaction:
		return pb.Hook_HOOK_DECIDE_COMPACTION
	case *pb.HostRequest_Elicit:
		return pb.Hook_HOOK_ELICIT
	default:
		return pb.Hook_HOOK_UNSPECIFIED
	}
}

func newDecision(callID string, approved bool) *pb.CallDecision {
	if approved {
		return &pb.CallDecision{CallId: callID, Decision: pb.Decision_DECISION_APPROVE}
	}
	return &pb.CallDecision{CallId: callID, Decision: pb.Decision_DECISION_DENY}
}

func schemaJSON(kind reflect.Type) (string, error) {
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	schema, err := jsonschema.ForType(kind, &jsonschema.ForOptions{})
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(schema)
	return string(encoded), err
}
