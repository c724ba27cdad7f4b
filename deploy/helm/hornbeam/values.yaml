image:
  # Where you pushed the image that deploy/Dockerfile builds. Required.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Such as [{name: my-registry}].
  pullSecrets: []

tokens:
  # A Secret with the keys `token` (for clients) and `worker-token`. If empty, the chart makes one
  # and keeps it across upgrades.
  existingSecret: ""

tls:
  # Without it, tokens and tables cross the cluster's network in the clear.
  enabled: true
  # A Secret with the keys `tls.crt`, `tls.key` and `ca.crt`, as cert-manager writes them. If empty,
  # the chart makes an authority and a certificate, and keeps them across upgrades.
  existingSecret: ""
  # More DNS names and IP addresses for the certificate that the chart makes.
  extraNames: []
  extraAddresses: []
  # A Secret with the workers' `tls.crt` and `tls.key`. Setting it turns on mutual TLS: every caller
  # then needs a certificate signed by `ca.crt`.
  workerSecret: ""

coordinator:
  # The CPU limit, rounded up, becomes --threads.
  resources:
    requests: {cpu: "1"}
    limits: {cpu: "2", memory: 4Gi}
  storage:
    size: 20Gi
    # The cluster's default if empty.
    className: ""
    # --state-quota. `size` if empty; set it after growing the volume.
    quota: ""
  serviceType: ClusterIP
  extraArgs: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

workers:
  replicas: 2
  # The limits become --threads (rounded up) and --memory.
  resources:
    requests: {}
    limits: {cpu: "2", memory: 4Gi}
  autoscaling:
    enabled: false
    # At least 1: only a busy worker makes the autoscaler add more.
    minReplicas: 1
    maxReplicas: 16
    cpuPercent: 60
  extraArgs: []
  podAnnotations: {}
  # A network's job keeps to workers with one kind of CPU, so select one kind of node.
  nodeSelector: {}
  tolerations: []
  affinity: {}

# `clients` and `scrapers` are lists of NetworkPolicy peers. An empty list admits nobody.
networkPolicy:
  enabled: true
  # Who may call the coordinator, besides its workers.
  clients:
    - podSelector: {}
  # Who may read metrics.
  scrapers:
    - podSelector: {}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

# For the Prometheus Operator.
monitoring:
  serviceMonitor: false
  interval: 15s
  # The text of a rules file, which becomes a PrometheusRule:
  # --set-file monitoring.rules=deploy/prometheus/alerts.yml
  rules: ""
  # The labels by which your Prometheus selects both.
  labels: {}
