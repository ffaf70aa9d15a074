# Pawl for a team: `docker compose up --detach`, then `docker compose logs web` for the sign-in link.
# Settings go in a file named .env beside this one. See docs/hosts.md.
name: pawl

x-pawl: &pawl
  image: pawl:local
  pull_policy: never
  user: "10001:10001"
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - path: .env
      required: false
  environment:
    PAWL_HOME: /pawl/home
    PAWL_SECRETS: /pawl/secrets
    PAWL_PULSE_FILE: /tmp/pulse
    # These two get their passwords from PAWL_SECRETS.
    PAWL_DATABASE_URL: postgresql://pawl@postgres:5432/pawl
    PAWL_REDIS_URL: redis://redis:6379/0
    PAWL_STORAGE_URL: ${PAWL_STORAGE_URL:-file:///pawl/storage}
    PAWL_PUBLIC_URL: ${PAWL_PUBLIC_URL:-http://localhost:${PAWL_PORT:-8000}}

x-checked: &checked
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 2m

x-background: &background
  <<: *pawl
  depends_on:
    web: {condition: service_healthy}
  volumes: ["home:/pawl/home", "storage:/pawl/storage", "secrets:/pawl/secrets:ro"]
  healthcheck:
    <<: *checked
    # It is touched each time that the process reports to the database.
    test: [CMD-SHELL, 'find "$$PAWL_PULSE_FILE" -mmin -1 | grep -q .']

x-store: &store
  group_add: ["10001"] # To read the passwords, but not the secret key.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    setup: {condition: service_completed_successfully}

services:
  setup:
    <<: *pawl
    build: .
    pull_policy: build
    restart: "no"
    command: [pawl, secrets]
    volumes: ["secrets:/pawl/secrets"]

  postgres:
    <<: *store
    image: postgres:17-bookworm
    user: postgres
    # Each of Pawl's processes opens at most ten, so this is room for 25 workers.
    command: [postgres, -c, max_connections=300]
    shm_size: 256m
    environment:
      POSTGRES_USER: pawl
      POSTGRES_DB: pawl
      POSTGRES_PASSWORD_FILE: /pawl/secrets/database_password
    volumes: ["database:/var/lib/postgresql/data", "secrets:/pawl/secrets:ro"]
    healthcheck:
      <<: *checked
      test: [CMD, pg_isready, --host=postgres, --port=5432, --username=pawl]

  redis:
    <<: *store
    image: redis:7-bookworm
    user: redis
    # It holds nothing that needs to outlast it.
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$(cat /pawl/secrets/redis_password)"']
    volumes: ["secrets:/pawl/secrets:ro"]
    healthcheck:
      <<: *checked
      test: [CMD-SHELL, 'REDISCLI_AUTH=$$(cat /pawl/secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG']

  web:
    <<: *pawl
    command: [pawl, serve, --host, 0.0.0.0, --port, "8000", --no-workers]
    ports: ["${PAWL_ADDRESS:-127.0.0.1}:${PAWL_PORT:-8000}:8000"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    # `pawl restore` brings back the secret key too.
    volumes: ["home:/pawl/home", "storage:/pawl/storage", "secrets:/pawl/secrets"]
    healthcheck:
      <<: *checked
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8000/healthz"]

  control:
    <<: *background
    command: [pawl, worker, --queue, control, --no-schedule]

  scheduler:
    <<: *background
    command: [pawl, scheduler]

  worker:
    <<: *background
    command: [pawl, worker, --queue, rollouts]
    volumes: ["storage:/pawl/storage", "secrets:/pawl/secrets:ro"]

volumes:
  database:
  home:
  secrets:
  storage:
