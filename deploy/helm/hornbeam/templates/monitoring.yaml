{{- $name := include "hornbeam.name" . }}
{{- $labels := merge (include "hornbeam.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels:
      {{- include "hornbeam.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .Values.monitoring.interval }}
      # The labels that the dashboard and the alert rules go by.
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: hornbeam-$1
        - sourceLabels: [job, __meta_kubernetes_pod_name]
          regex: hornbeam-worker;(.*)
          targetLabel: worker
        - targetLabel: hornbeam_cluster
          replacement: {{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}
{{- with .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  {{- nindent 2 . }}
{{- end }}
