package turnpike

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	pb "turnpike/turnpikev1"
)

const secret = "open sesame"

type terms struct {
	A int64 `json:"a"`
	B int64 `json:"b"`
}

type hooks = map[pb.Hook]func(context.Context, *pb.HostRequest) (*pb.HostReply, error)

func addTool() Tool {
	return NewTool("add", "", func(_ context.Context, in terms) (int64, error) { return in.A + in.B, nil })
}

func confirmedAddTool() Tool {
	tool := addTool()
	tool.Confirm = true
	return tool
}

func askForSum(t *testing.T, options Options) string {
	return say(t, NewConversation("default", ""), "17 plus 25", options).Done.Text
}

// captureLog collects what the default logger writes during one test.
func captureLog(t *testing.T) *strings.Builder {
	previous := log.Writer()
	t.Cleanup(func() { log.SetOutput(previous) })
	logged := &strings.Builder{}
	log.SetOutput(logged)
	return logged
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q lacks %q", text, part)
	}
}

func TestUnclearOptionsFailBeforeTheTurnStarts(t *testing.T) {
	approve := func(context.Context, *pb.ToolCall) (bool, error) { return true, nil }
	pause := func(context.Context, *pb.HostRequest) (*pb.HostReply, error) { return nil, nil }
	cases := map[string]Options{
		"two tools are named": {Tools: []Tool{addTool(), confirmedAddTool()}},
		"made by NewTool":     {Tools: []Tool{addTool(), {Confirm: true}}},
		"not both":            {Approve: approve, Hooks: hooks{pb.Hook_HOOK_APPROVE: pause}},
	}
	for complaint, options := range cases {
		chat := NewConversation("default", "")
		options.Conversation = chat
		_, err := client.Run(t.Context(), chat.Say("17 plus 25"), options)
		contains(t, fmt.Sprint(err), complaint)
		same(t, len(chat.History()), 0)
	}
}

func TestOnlyAnApprovalWithNoErrorRunsTheCall(t *testing.T) {
	options := Options{Tools: []Tool{confirmedAddTool()}}
	options.Approve = func(context.Context, *pb.ToolCall) (bool, error) { return true, nil }
	same(t, askForSum(t, options), "42")

	for _, approve := range []func(context.Context, *pb.ToolCall) (bool, error){
		func(context.Context, *pb.ToolCall) (bool, error) { return true, errors.New(secret) },
		func(context.Context, *pb.ToolCall) (bool, error) { panic(secret) },
	} {
		logged := captureLog(t)
		options.Approve = approve
		contains(t, askForSum(t, options), "the call was not run")
		contains(t, logged.String(), secret)
	}
}

func TestAToolsErrorOrPanicIsLoggedAndNotSent(t *testing.T) {
	for _, run := range []func(context.Context, terms) (int, error){
		func(context.Context, terms) (int, error) { return 0, errors.New(secret) },
		func(context.Context, terms) (int, error) { panic(secret) },
	} {
		logged := captureLog(t)
		same(t, askForSum(t, Options{Tools: []Tool{NewTool("add", "", run)}}), "Error: The tool failed.")
		contains(t, logged.String(), "tool=add")
		contains(t, logged.String(), secret)
	}
}

func TestAToolErrorIsSentAndWhatWrapsItIsLogged(t *testing.T) {
	logged := captureLog(t)
	var err error = &ToolError{Message: "Try smaller numbers."}
	options := Options{Tools: []Tool{NewTool("add", "", func(context.Context, terms) (int, error) { return 0, err })}}
	same(t, askForSum(t, options), "Error: Try smaller numbers.")
	same(t, logged.String(), "")

	err = fmt.Errorf("%s: %w", secret, err)
	same(t, askForSum(t, options), "Error: Try smaller numbers.")
	contains(t, logged.String(), secret)
}

type refusedTerms terms

func (*refusedTerms) UnmarshalJSON([]byte) error { return errors.New(secret) }

func TestAnErrorInReadingArgumentsIsLoggedAndNotSent(t *testing.T) {
	logged := captureLog(t)
	tool := NewTool("add", "", func(context.Context, refusedTerms) (int, error) { return 42, nil })
	same(t, askForSum(t, Options{Tools: []Tool{tool}}), "Error: The arguments are not valid.")
	contains(t, logged.String(), secret)
}

func TestAHooksErrorIsLoggedAndNotSent(t *testing.T) {
	logged := captureLog(t)
	judge := func(context.Context, *pb.HostRequest) (*pb.HostReply, error) { return nil, errors.New(secret) }
	result := say(t, NewConversation("judged", ""), "Hi", Options{Hooks: hooks{pb.Hook_HOOK_JUDGE_EGRESS: judge}})
	same(t, result.Done.Error.Detail, "HOOK_JUDGE_EGRESS: The hook failed.")
	contains(t, logged.String(), secret)
}
