{{- $name := include "hornbeam.name" . }}
{{- $pod := dict "root" . "role" "worker" "values" .Values.workers }}
{{- $autoscaling := .Values.workers.autoscaling }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-worker
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
spec:
  {{- if not $autoscaling.enabled }}
  replicas: {{ .Values.workers.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "hornbeam.roleSelector" $pod | nindent 6 }}
  template:
    metadata:
      {{- include "hornbeam.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "hornbeam.podSettings" $pod | nindent 6 }}
      containers:
        - name: worker
          args:
            - worker
            - --coordinator={{ $name }}.{{ .Release.Namespace }}.svc:7420
            - --metrics=0.0.0.0:7422
            - --threads=$(CPU_LIMIT)
            - --memory=$(MEMORY_LIMIT)
            - --token-file=/etc/hornbeam/worker-token
            {{- if .Values.tls.enabled }}
            - --tls-ca=/etc/hornbeam/ca.crt
            {{- else }}
            - --insecure
            {{- end }}
            {{- if .Values.tls.workerSecret }}
            - --tls-cert=/etc/hornbeam/tls.crt
            - --tls-key=/etc/hornbeam/tls.key
            {{- end }}
            {{- range .Values.workers.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 7422}
          {{- include "hornbeam.containerSettings" $pod | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/hornbeam, readOnly: true}
      volumes:
        # Neither the clients' token nor the coordinator's key.
        - name: credentials
          projected:
            defaultMode: 288  # 0440
            sources:
              - secret:
                  name: {{ include "hornbeam.tokenSecret" . }}
                  items: [{key: worker-token, path: worker-token}]
              {{- if .Values.tls.enabled }}
              - secret:
                  name: {{ include "hornbeam.tlsSecret" . }}
                  items: [{key: ca.crt, path: ca.crt}]
              {{- end }}
              {{- with .Values.tls.workerSecret }}
              - secret:
                  name: {{ . }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- end }}
{{- if $autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}-worker
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-worker}
  minReplicas: {{ $autoscaling.minReplicas }}
  maxReplicas: {{ $autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $autoscaling.cpuPercent }}}
{{- end }}
