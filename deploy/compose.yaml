# TURNPIKE_SECRET=$(openssl rand -hex 32) OPENROUTER_API_KEY=... docker compose --file deploy/compose.yaml up
x-replica: &replica
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment:
    TURNPIKE_SECRET: ${TURNPIKE_SECRET:?set a secret of 32 bytes or more}
    OPENROUTER_API_KEY: ${OPENROUTER_API_KEY:?set the provider's key}
    VALKEY_URL: redis://valkey:6379
  volumes: ["./turnpike.yaml:/etc/turnpike/turnpike.yaml:ro"]
  read_only: true
  stop_grace_period: 105s
  restart: unless-stopped
  depends_on: [valkey]

services:
  turnpike-1: *replica
  turnpike-2: *replica
  valkey:
    image: valkey/valkey:9
    command: [valkey-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes: ["valkey:/data"]
  nginx:
    image: nginx:1.28
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports: ["127.0.0.1:50051:50051"]
    depends_on: [turnpike-1, turnpike-2]

volumes:
  valkey:
