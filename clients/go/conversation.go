package turnpike

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "turnpike/turnpikev1"
)

// Conversation builds each request, and takes in the events of the turn that it is passed to. One turn at a time.
// Its JSON holds its history and any pause, in a form that every Turnpike client loads.
type Conversation struct {
	state           *pb.RunTurnRequest
	files, arriving map[string][]byte
	// The results in the latest request. They join history with its first event, so a refusal changes nothing.
	unsentResults []*pb.Message
}

// NewConversation starts one on a profile, for an end user who may be unnamed.
func NewConversation(profile, subject string) *Conversation {
	state := &pb.RunTurnRequest{Profile: profile, Subject: subject, ConversationId: rand.Text(), Input: &pb.TurnInput{}, Resume: &pb.Resume{}}
	return &Conversation{state: state, files: map[string][]byte{}, arriving: map[string][]byte{}}
}

// History gives the messages so far, with their files' bytes.
func (c *Conversation) History() []*pb.Message { return c.state.Input.History }

// ResumeToken is empty unless the conversation is paused.
func (c *Conversation) ResumeToken() string { return c.state.Resume.Token }

// Say gives the request for a new turn. Set any other field on it. During a pause, it closes the calls that wait.
func (c *Conversation) Say(text string, attachments ...*pb.Media) *pb.RunTurnRequest {
	c.unsentResults = nil
	request := proto.CloneOf(c.state)
	request.Input.Text = text
	request.Input.Attachments = attachments
	hasInput := text != "" || len(attachments) > 0
	if !hasInput || c.ResumeToken() == "" {
		request.Resume = nil
	}
	for _, file := range attachments {
		c.files[cmp.Or(file.Id, fmt.Sprintf("%x", sha256.Sum256(file.Data)))] = file.Data
	}
	return request
}

// Resume gives the request that goes on from a pause. Approvals are by call id.
func (c *Conversation) Resume(approvals map[string]bool, results ...*pb.ToolResult) *pb.RunTurnRequest {
	c.unsentResults = nil
	request := proto.CloneOf(c.state)
	for _, result := range results {
		message := &pb.Message{Role: pb.Role_ROLE_TOOL, Parts: []*pb.Part{{Kind: &pb.Part_ToolResult{ToolResult: result}}}}
		c.unsentResults = append(c.unsentResults, message)
		request.Input.History = append(request.Input.History, proto.CloneOf(message))
	}
	for id, approved := range approvals {
		request.Resume.Decisions = append(request.Resume.Decisions, newDecision(id, approved))
	}
	return request
}

// ResumeWithAnswers is Resume for a pause in which MCP servers ask questions.
func (c *Conversation) ResumeWithAnswers(answers []*pb.ElicitationAnswer, approvals map[string]bool, results ...*pb.ToolResult) *pb.RunTurnRequest {
	request := c.Resume(approvals, results...)
	request.Resume.Answers = answers
	return request
}

// Apply takes in one event.
func (c *Conversation) Apply(event *pb.TurnEvent) {
	c.state.Input.History = append(c.History(), c.unsentResults...)
	c.unsentResults = nil
	switch event := event.Event.(type) {
	case *pb.TurnEvent_Message:
		c.state.Input.History = append(c.History(), c.withBytes(event.Message)...)
	case *pb.TurnEvent_Compacted:
		for _, file := range files(c.History()) {
			c.files[file.Id] = file.Data
		}
		kept := c.History()[min(int(event.Compacted.DropCount), len(c.History())):]
		c.state.Input.History = append(c.withBytes(event.Compacted.Replacement...), kept...)
	case *pb.TurnEvent_Media:
		id := event.Media.Id
		if c.arriving[id] = append(c.arriving[id], event.Media.Data...); event.Media.Last {
			c.files[id] = c.arriving[id]
			delete(c.arriving, id)
		}
	case *pb.TurnEvent_Reset_:
		clear(c.arriving)
	case *pb.TurnEvent_Done:
		// One that was made up for a lost stream knows nothing of these.
		if event.Done.Usage != nil {
			c.state.SessionPermissions, c.state.Resume.Token = event.Done.SessionPermissions, event.Done.ResumeToken
			clear(c.files)
		}
	}
}

// MarshalJSON implements [encoding/json.Marshaler].
func (c *Conversation) MarshalJSON() ([]byte, error) { return protojson.Marshal(c.state) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (c *Conversation) UnmarshalJSON(data []byte) error {
	saved := &pb.RunTurnRequest{}
	err := protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, saved)
	*c = *NewConversation("", "")
	proto.Merge(c.state, saved)
	return err
}

func (c *Conversation) withBytes(messages ...*pb.Message) []*pb.Message {
	messages = slices.Clone(messages)
	for index, message := range messages {
		messages[index] = proto.CloneOf(message)
	}
	for _, file := range files(messages) {
		file.Data = c.files[file.Id]
	}
	return messages
}

func files(messages []*pb.Message) (found []*pb.Media) {
	for _, message := range messages {
		for _, part := range message.Parts {
			if part.GetMedia() != nil {
				found = append(found, part.GetMedia())
			}
			found = append(found, part.GetToolResult().GetMedia()...)
		}
	}
	return found
}
