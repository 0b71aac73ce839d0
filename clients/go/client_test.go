package turnpike

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "turnpike/turnpikev1"
)

var (
	client  = must(Connect(os.Getenv("TURNPIKE_ADDRESS"), Config{}))
	picture = &pb.Media{MimeType: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}
)

type sum struct {
	Total int64 `json:"total"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func say(t *testing.T, chat *Conversation, text string, options Options, files ...*pb.Media) Result {
	options.Conversation = chat
	return must(client.Run(t.Context(), chat.Say(text, files...), options))
}

func TestHistoryRules(t *testing.T) {
	var cases []struct {
		Events  []json.RawMessage
		History any
	}
	same(t, json.Unmarshal(must(os.ReadFile("../fixtures/history.json")), &cases), nil)
	for _, rule := range cases {
		chat := NewConversation("default", "")
		chat.Say("", &pb.Media{MimeType: "image/png", Data: []byte{1, 2, 3}})
		for _, encoded := range rule.Events {
			event := &pb.TurnEvent{}
			same(t, protojson.Unmarshal(encoded, event), nil)
			chat.Apply(event)
		}
		request := load(t, must(json.Marshal(chat))).Say("Hi")
		var sent struct{ Input struct{ History any } }
		same(t, json.Unmarshal(must(protojson.Marshal(request)), &sent), nil)
		same(t, sent.Input.History, rule.History)
	}
}

func TestABigIntegerAndRepair(t *testing.T) {
	add := addTool()
	for text, total := range map[string]int64{"big sum": 1<<53 + 3, "sloppy": 7} {
		var answer sum
		same(t, say(t, NewConversation("default", ""), text, Options{Tools: []Tool{add}, Output: &answer}).Parse(&answer), nil)
		same(t, answer.Total, total)
	}
	add.Confirm = true
	same(t, len(say(t, NewConversation("default", ""), "big sum", Options{Tools: []Tool{add}}).Done.Pending), 1)
}

func TestApprovalNowOrAfterSaving(t *testing.T) {
	chat, loaded := NewConversation("default", ""), &Conversation{}
	deny := func(context.Context, *pb.ToolCall) (bool, error) { return false, nil }
	same(t, strings.Contains(say(t, chat, "refund", Options{Approve: deny}).Done.Text, "did not allow"), true)
	pause := say(t, chat, "refund", Options{})
	same(t, pause.Err().(*Error).Reason, "TOOL")
	same(t, json.Unmarshal(must(json.Marshal(chat)), loaded), nil)
	same(t, must(client.Run(t.Context(), loaded.Resume(map[string]bool{pause.Done.Pending[0].Call.Id: true}), Options{})).Done.Text, "Refunded.")
}

func TestTextAndCompaction(t *testing.T) {
	chat := NewConversation("compacting", "")
	for range 2 {
		same(t, say(t, chat, "Hi", Options{}).Done.Text, "Hello. ")
	}
	same(t, []any{chat.History()[0].Origin, len(chat.History())}, []any{pb.Origin_ORIGIN_SUMMARY, 3})
}

func TestAnAttachmentGoesBackWithHistory(t *testing.T) {
	chat := NewConversation("default", "")
	say(t, chat, "Look", Options{}, picture)
	same(t, say(t, chat, "How many files?", Options{}).Done.Text, "1")
}

func TestATypedErrorLastsUntilTheTurnIsAbandoned(t *testing.T) {
	chat := NewConversation("single", "")
	var refusal *Error
	isRefused := func() bool {
		_, err := client.Run(t.Context(), chat.Say("Hi"), Options{})
		return errors.As(err, &refusal)
	}
	for range client.Stream(t.Context(), chat.Say("hang"), Options{}) {
		same(t, isRefused(), true)
		same(t, []any{refusal.Reason, refusal.RetryAfter}, []any{"QUOTA", time.Second})
		break
	}
	for tries := 0; isRefused(); tries++ {
		same(t, tries < 500, true)
		time.Sleep(20 * time.Millisecond)
	}
}

func TestABrokenStreamIsIncompleteAndCanBeAttachedToAndCancelled(t *testing.T) {
	other, request := must(Connect(os.Getenv("TURNPIKE_ADDRESS"), Config{})), NewConversation("default", "").Say("hang")
	request.Detachable = true
	var seen []*pb.TurnEvent
	for event, err := range other.Stream(t.Context(), request, Options{}) {
		seen = append(seen, must(event, err))
		other.Close()
	}
	same(t, seen[len(seen)-1].GetDone().Stop.Kind, pb.StopKind_STOP_KIND_STREAM_INCOMPLETE)
	id := seen[0].GetStarted().TurnId
	same(t, seen[len(seen)-1].GetDone().TurnId, id)
	same(t, client.Cancel(t.Context(), id, ""), nil)
	seen = nil
	for event, err := range client.Attach(t.Context(), &pb.AttachTurnRequest{TurnId: id, AfterSeq: 1}, nil) {
		seen = append(seen, must(event, err))
	}
	same(t, []any{seen[0].Seq, seen[len(seen)-1].GetDone().Stop.Kind}, []any{int32(2), pb.StopKind_STOP_KIND_CANCELLED})
}

func TestACatalogQueryReadsEveryPage(t *testing.T) {
	keys := map[string]bool{}
	for model, err := range client.Models(t.Context(), &pb.ListModelsRequest{Provider: "openrouter", Filter: "tool_calling"}) {
		keys[must(model, err).Key] = true
	}
	same(t, len(keys) > 100, true)
}
