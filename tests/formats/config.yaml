version: 1
catalog_overlay: overlay.yaml
limits: { resume_token_life: 36500d }
traces: { dir: traces, content: true }
x-lab: &lab { base_url: "http://provider.invalid", api_key_env: KEY }
providers:
  openai-chat-lab: { <<: *lab, dialect: openai-chat }
  openai-responses-lab: { <<: *lab, dialect: openai-responses }
  anthropic-lab: { <<: *lab, dialect: anthropic, quirks: { prefix_bound_state: true } }
  gemini-lab: { <<: *lab, dialect: gemini }
  gemini-interactions-lab: { <<: *lab, dialect: gemini-interactions }
  bedrock-lab: { <<: *lab, dialect: bedrock }
tools:
  - { name: clock, description: Tells the time. }
profiles:
  - id: p
    model:
      allow: [openai-chat-lab/m, openai-responses-lab/m, anthropic-lab/m, gemini-lab/m, gemini-interactions-lab/m, bedrock-lab/m]
      max_steps: 2
    tools: { allow: [clock] }
  - id: shorthands
    model:
      allow: [gemini-lab/m]
      config: { gemini-lab/m: { key_builtins: [web_search] } }
    tools: [clock]
    outputs: { continuation: { allow_continue: [length] } }
    inputs:
      { attachments: [image/*], voice: [audio/wav], slots: { tone: [dry, warm] }, max_files: 1, max_bytes: 9, max_turn_bytes: 9 }
