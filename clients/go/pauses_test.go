package turnpike

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"testing"

	pb "turnpike/turnpikev1"
)

var approval = map[string]bool{"call_1": true}

func load(t *testing.T, saved []byte) *Conversation {
	chat := &Conversation{}
	same(t, json.Unmarshal(saved, chat), nil)
	return chat
}

// loadSample gives a conversation that is paused on a refund, with a token sealed under another server's secret.
func loadSample(t *testing.T) *Conversation {
	return load(t, must(os.ReadFile("../fixtures/saved-v1.json")))
}

func pausedOnARefund(t *testing.T) *Conversation {
	chat := NewConversation("default", "")
	same(t, say(t, chat, "refund", Options{}).Done.Stop.Kind, pb.StopKind_STOP_KIND_TOOL)
	return chat
}

func hasOnlyNotice(t *testing.T, notices []*pb.Notice, kind pb.NoticeKind) {
	t.Helper()
	same(t, len(notices), 1)
	same(t, notices[0].Kind, kind)
}

func isRefusedAs(t *testing.T, request *pb.RunTurnRequest, chat *Conversation, reason string) {
	t.Helper()
	_, err := client.Run(t.Context(), request, Options{Conversation: chat})
	refusal, isRefusal := errors.AsType[*Error](err)
	same(t, isRefusal, true)
	same(t, refusal.Reason, reason)
}

func toolResults(chat *Conversation) []*pb.ToolResult {
	var results []*pb.ToolResult
	for _, message := range chat.History() {
		if message.Role == pb.Role_ROLE_TOOL {
			results = append(results, message.Parts[0].GetToolResult())
		}
	}
	return results
}

func TestAResultHasTheIDOfItsTurn(t *testing.T) {
	request := NewConversation("default", "").Say("Hi")
	request.Detachable = true
	result := must(client.Run(t.Context(), request, Options{}))
	for event, err := range client.Attach(t.Context(), &pb.AttachTurnRequest{TurnId: result.TurnID()}, nil) {
		same(t, must(event, err).GetStarted().TurnId, result.TurnID())
		break
	}
}

func TestTheErrorForAStopHasTheTurnsIDAndNotices(t *testing.T) {
	result := say(t, pausedOnARefund(t), "Another refund", Options{})
	stopped := result.Err().(*Error)
	same(t, stopped.TurnID, result.Done.TurnId)
	hasOnlyNotice(t, stopped.Notices, pb.NoticeKind_NOTICE_KIND_CALL_CLOSED)
}

func TestABrokenStreamKeepsItsNotices(t *testing.T) {
	other := must(Connect(os.Getenv("TURNPIKE_ADDRESS"), Config{}))
	var last *pb.TurnEvent
	for event, err := range other.Stream(t.Context(), pausedOnARefund(t).Say("hang"), Options{}) {
		last = must(event, err)
		if last.GetNotice() != nil {
			other.Close()
		}
	}
	hasOnlyNotice(t, last.GetDone().Notices, pb.NoticeKind_NOTICE_KIND_CALL_CLOSED)
}

func TestNewInputClosesTheWaitingCallAndSpendsTheToken(t *testing.T) {
	chat := load(t, must(json.Marshal(pausedOnARefund(t))))
	lateApproval := chat.Resume(approval)
	hasOnlyNotice(t, say(t, chat, "Any news?", Options{}).Notices(), pb.NoticeKind_NOTICE_KIND_CALL_CLOSED)
	contains(t, toolResults(chat)[0].GetText(), "was not run")
	same(t, chat.Say("Thanks").Resume == nil, true)
	isRefusedAs(t, lateApproval, nil, "EXPIRED_TOKEN")
}

func TestSpeechIsNewInputToo(t *testing.T) {
	chat := pausedOnARefund(t)
	request := chat.Say("")
	request.Input.Voice = []*pb.Media{{MimeType: "audio/wav", Data: []byte("RIFF\x00\x00\x00\x00WAVE")}}
	result := must(client.Run(t.Context(), request, Options{Conversation: chat}))
	hasOnlyNotice(t, result.Notices(), pb.NoticeKind_NOTICE_KIND_CALL_CLOSED)
}

func TestNewInputGoesAgainWithoutABadToken(t *testing.T) {
	for _, tools := range [][]Tool{nil, {addTool()}} {
		chat := loadSample(t)
		same(t, len(chat.History()), 4)
		result := say(t, chat, "Any news?", Options{Tools: tools})
		same(t, result.Done.Text, "Hello. ")
		hasOnlyNotice(t, result.Notices(), pb.NoticeKind_NOTICE_KIND_CALL_INTERRUPTED)
		same(t, chat.ResumeToken(), "")
	}
}

func TestAnApprovalNeverGoesWithoutItsToken(t *testing.T) {
	for _, text := range []string{"", "Yes, please."} {
		request := loadSample(t).Resume(approval)
		request.Input.Text = text
		isRefusedAs(t, request, nil, "BAD_TOKEN")
	}
}

func TestARefusedApprovalCanBeTriedAgain(t *testing.T) {
	chat := NewConversation("default", "")
	options := Options{Conversation: chat, Tools: []Tool{confirmedAddTool()}}
	say(t, chat, "The sum and the time", options)
	before := string(must(json.Marshal(chat)))
	noon := &pb.ToolResult{CallId: "call_2", Value: &pb.ToolResult_Text{Text: "Noon."}}

	isRefusedAs(t, chat.Resume(approval, noon), chat, "INVALID_REQUEST")
	same(t, string(must(json.Marshal(chat))), before)

	same(t, must(client.Run(t.Context(), chat.Resume(approval, noon), options)).Err(), nil)
	results := toolResults(chat)
	same(t, len(results), 2)
	same(t, results[0].GetText(), "Noon.")
	same(t, results[1].GetResultJson(), "42")
}

func answerOslo(question *pb.Elicitation) *pb.ElicitationAnswer {
	accept := pb.ElicitationAction_ELICITATION_ACTION_ACCEPT
	return &pb.ElicitationAnswer{QuestionId: question.Id, Action: accept, ContentJson: `{"city": "Oslo"}`}
}

func TestAQuestionPausesTheTurnAndASavedConversationAnswersIt(t *testing.T) {
	chat := NewConversation("default", "")
	question := say(t, chat, "Ship it", Options{}).Done.Pending[0].Questions[0]
	chat = load(t, must(json.Marshal(chat)))
	request := chat.ResumeWithAnswers([]*pb.ElicitationAnswer{answerOslo(question)}, nil)

	result := must(client.Run(t.Context(), request, Options{Conversation: chat}))

	same(t, result.Done.Text, "accept Oslo")
}

func TestElicitAnswersAQuestionAtOnce(t *testing.T) {
	elicit := func(_ context.Context, question *pb.Elicitation) (*pb.ElicitationAnswer, error) {
		return answerOslo(question), nil
	}
	result := say(t, NewConversation("default", ""), "Ship it", Options{Elicit: elicit})
	same(t, result.Done.Text, "accept Oslo")
}
