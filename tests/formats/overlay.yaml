version: 1
providers:
  - { id: acme, dialect: openai-chat, base_url: "https://llm.acme.example/v1" }
models:
  - { key: acme/large, prices: [{ input: 0.50, output: 1.50 }] }
prices:
  acme/large: [{ input: 0.40, output: 1.20 }]
