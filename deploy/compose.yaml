# A cluster on one machine, with Prometheus and Grafana. See docs/deploy.md.
# The containers talk without TLS on their own network, so every port is published on loopback only.
name: hornbeam

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-hornbeam: &hornbeam
  <<: *service
  image: hornbeam:0.1.0
  # No registry has it, and one that had the name would have someone else's.
  pull_policy: never
  read_only: true

services:
  coordinator:
    <<: *hornbeam
    build: {context: .., dockerfile: deploy/Dockerfile}
    command:
      - coordinator
      - --listen=0.0.0.0:7420
      - --metrics=0.0.0.0:7421
      - --state-dir=/var/lib/hornbeam/state
      - --insecure
    ports: ["127.0.0.1:7420:7420"]
    tmpfs: [/tmp]
    volumes:
      - state:/var/lib/hornbeam
      # The coordinator writes a token here at its first start.
      - token:/etc/hornbeam
    healthcheck:
      test: [CMD, hornbeam, status, --coordinator=127.0.0.1:7420]
      interval: 5s
      start_period: 60s

  worker:
    <<: *hornbeam
    command:
      - worker
      - --coordinator=coordinator:7420
      - --metrics=0.0.0.0:7422
      - --threads=${WORKER_THREADS:-1}
      - --memory=${WORKER_MEMORY_MIB:-2048}MiB
      - --insecure
    deploy:
      replicas: 2
      resources:
        limits:
          memory: ${WORKER_MEMORY_MIB:-2048}M
    volumes: ["token:/etc/hornbeam:ro"]
    depends_on:
      coordinator: {condition: service_healthy}
    # A worker takes up to 25 s to finish its tasks.
    stop_grace_period: 30s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone on this machine may look, and there is no default password to change.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/hornbeam.json
      # Nothing is sent to Grafana Labs or fetched from there.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  state:
  token:
  metrics:
