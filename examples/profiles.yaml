profiles:
  - id: desk
    identity: { handle: Support, chat: true, system: You help a shop's customers with their orders. Look an order up before you act on it. }
    model:
      allow: [openrouter/openai/gpt-4.1]
      max_steps: 6
      max_budget_usd: 0.25
      config:
        openrouter/openai/gpt-4.1:
          compaction: { max_tokens: 4000, previous_exchanges: 2, profile: desk-summary }
    tools: { allow: [look_up, pay_back] }
  - id: desk-summary
    identity: { system: "Summarize the conversation. Keep order numbers, promises and open questions." }
    model: { allow: [openrouter/openai/gpt-4.1-mini] }
  - id: extract
    identity: { system: Extract the invoice's details. }
    model: { allow: [openrouter/openai/gpt-4.1-mini], max_budget_usd: 0.05 }
    inputs: { attachments: [text/*, image/*, application/pdf], max_files: 1, max_bytes: 10000000, max_turn_bytes: 10000000 }
    outputs: { structured: { allow_request_schema: true } }
