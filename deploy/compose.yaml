# The folder in RFLOW_PROJECT holds rflow.yaml, .env, keys.env with the signers' secrets, and any keystores in keys/.
name: rflow

x-rflow: &rflow
  image: rflow
  env_file: ${RFLOW_PROJECT:?name the project's folder}/.env
  environment:
    DATABASE_URL: postgresql://rflow:${POSTGRES_PASSWORD:?choose a password}@postgres/rflow
  read_only: true

x-service: &service
  <<: *rflow
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    apply: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: rflow, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    volumes: ["journal:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, rflow], interval: 2s, retries: 30}
  apply:
    <<: *rflow
    build: {context: .., dockerfile: deploy/Dockerfile}
    entrypoint: [sh, -c, rflow migrate && rflow apply]
    user: "${RFLOW_USER:-10001}" # one that can read the folder
    volumes: ["${RFLOW_PROJECT}:/project:ro"]
    depends_on:
      postgres: {condition: service_healthy}
  admin:
    <<: *service
    command: [admin, --host, 0.0.0.0]
    ports: ["127.0.0.1:8400:8400"]
  indexer:
    <<: *service
    command: [indexer, --host, 0.0.0.0]
  executor:
    <<: *service
    command: [executor, --host, 0.0.0.0]
    env_file: ["${RFLOW_PROJECT}/.env", "${RFLOW_PROJECT}/keys.env"]
    user: "${RFLOW_USER:-10001}" # one that can read the keystores
    volumes: ["${RFLOW_PROJECT}/keys:/project/keys:ro"]
  monitor:
    <<: *service
    command: [monitor, --host, 0.0.0.0]
  functions: # it sees its own code and variables, and neither the keys nor the database's password
    image: rflow
    profiles: [functions]
    command: [functions, --host, 0.0.0.0]
    env_file: [{path: "${RFLOW_PROJECT}/functions.env", required: false}]
    user: "${RFLOW_USER:-10001}"
    volumes: ["${RFLOW_PROJECT}/rflow.yaml:/project/rflow.yaml:ro", "${RFLOW_PROJECT}/jobs:/project/jobs:ro"]
    read_only: true
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      apply: {condition: service_completed_successfully}
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

volumes:
  journal:
