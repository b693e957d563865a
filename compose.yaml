# The Dagster UI, the server and the dashboard, on one volume. docs/team.md has the first steps.
name: rag

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment: &environment
    RAG_STORE: /data/store  # whatever .env says
  volumes:
    - data:/data
    - ${DOCUMENTS:-./data/raw}:/documents:ro

services:
  ui:
    <<: *service
    # It has no login, so it is offered to this machine only, and kept off the other services' network.
    command: [ui, --host, 0.0.0.0, --behind-proxy]
    ports: ["127.0.0.1:3000:3000"]
    networks: [indexing]
    environment:
      <<: *environment
      RAG_SENSOR_ENABLED: "true"
  server:
    <<: *service
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data:ro"]
  dashboard:
    <<: *service
    command: [dashboard, --host, 0.0.0.0]
    ports: ["127.0.0.1:8501:8501"]

networks:
  indexing:

volumes:
  data:
