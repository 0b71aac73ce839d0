package turnpike

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"

	pb "turnpike/turnpikev1"
)

// Options are what a turn may be given. Each is optional.
type Options struct {
	Conversation *Conversation
	Tools        []Tool
	// Output is a value of the type of a structured answer, or a pointer to one.
	Output any
	// Approve says whether a call may run. Without it the turn pauses.
	Approve func(context.Context, *pb.ToolCall) (bool, error)
	// Hooks answer any other question.
	Hooks map[pb.Hook]func(context.Context, *pb.HostRequest) (*pb.HostReply, error)
}

// Tool is a function that the model may call.
type Tool struct {
	// Confirm makes every call wait for approval.
	Confirm bool

	name, description string
	input             reflect.Type
	run               func(context.Context, string) (any, error)
}

// NewTool declares a function by its input struct. Its error goes to the model.
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	return Tool{false, name, description, reflect.TypeFor[In](), func(ctx context.Context, arguments string) (any, error) {
		var input In
		if err := json.Unmarshal([]byte(arguments), &input); err != nil {
			return nil, err
		}
		return run(ctx, input)
	}}
}

func (o Options) start(request *pb.RunTurnRequest) (start *pb.Start, err error) {
	start = &pb.Start{Request: proto.CloneOf(request), Hooks: slices.Collect(maps.Keys(o.Hooks))}
	for _, tool := range o.Tools {
		declaration := &pb.ToolDeclaration{Name: tool.name, Description: tool.description}
		if tool.Confirm {
			declaration.PermissionTier = pb.PermissionTier_PERMISSION_TIER_ALWAYS_CONFIRM
		}
		if declaration.ParametersJson, err = schemaJSON(tool.input); err != nil {
			return nil, err
		}
		start.Request.DynamicTools = append(start.Request.DynamicTools, declaration)
	}
	if len(o.Tools) > 0 {
		start.Hooks = append(start.Hooks, pb.Hook_HOOK_RUN_TOOL)
	}
	if o.Approve != nil {
		start.Hooks = append(start.Hooks, pb.Hook_HOOK_APPROVE)
	}
	if o.Output != nil {
		start.Request.OutputSchemaJson, err = schemaJSON(reflect.TypeOf(o.Output))
	}
	return start, err
}

func (o Options) answer(ctx context.Context, question *pb.HostRequest) *pb.HostReply {
	reply, err := o.ask(ctx, question)
	if err != nil {
		reply = &pb.HostReply{Answer: &pb.HostReply_Failed{Failed: strings.ToValidUTF8(err.Error(), "?")}}
	} else if reply == nil {
		reply = &pb.HostReply{Answer: &pb.HostReply_Later{Later: &pb.Later{}}}
	}
	reply.RequestId = question.Id
	return reply
}

func (o Options) ask(ctx context.Context, question *pb.HostRequest) (*pb.HostReply, error) {
	call := question.GetRunTool()
	if index := slices.IndexFunc(o.Tools, func(tool Tool) bool { return tool.name == call.GetName() }); index >= 0 {
		output, err := o.Tools[index].run(ctx, call.ArgumentsJson)
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(output)
		return &pb.HostReply{Answer: &pb.HostReply_RunTool{RunTool: &pb.ToolResult{Value: &pb.ToolResult_ResultJson{ResultJson: string(encoded)}}}}, err
	}
	if question.GetApprove() != nil && o.Approve != nil {
		decision := &pb.CallDecision{Decision: pb.Decision_DECISION_DENY}
		approved, err := o.Approve(ctx, question.GetApprove())
		if approved {
			decision.Decision = pb.Decision_DECISION_APPROVE
		}
		return &pb.HostReply{Answer: &pb.HostReply_Approve{Approve: decision}}, err
	}
	message := question.ProtoReflect()
	kind := message.WhichOneof(message.Descriptor().Oneofs().ByName("question")).Name()
	if hook := o.Hooks[pb.Hook(pb.Hook_value["HOOK_"+strings.ToUpper(string(kind))])]; hook != nil {
		return hook(ctx, question)
	}
	return nil, nil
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
