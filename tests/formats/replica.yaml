version: 1
store: { url_env: STORE, timeout: 5s }
limits: { resume_token_life: 36500d }
auth: [{ name: web, sha256: 4b5e57f6eb2f42b9039b3d1e13929295f231749c510cbe341cd68036d9af97e2, scopes: [run, admin] }]
providers:
  lab: { dialect: openai-chat, base_url: "http://provider.invalid", api_key_env: KEY }
tools:
  - { name: refund, permission_tier: always_confirm, http: { url: "http://provider.invalid/tools/echo" } }
profiles:
  - { id: p, model: { allow: [lab/m], max_steps: 2 }, tools: [refund] }
  - { id: once, model: { allow: [lab/m] }, guardrails: { quota: { per_day: 1 } } }
