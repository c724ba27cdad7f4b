{{- if .Values.networkPolicy.enabled }}
{{- $name := include "hornbeam.name" . }}
{{- $coordinator := include "hornbeam.roleSelector" (dict "root" . "role" "coordinator") | fromYaml | toJson }}
{{- $worker := include "hornbeam.roleSelector" (dict "root" . "role" "worker") | fromYaml | toJson }}
{{- /* A rule whose `from` is empty admits everyone, so an empty list must leave out its rule. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-coordinator
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{ $coordinator }}
  # The coordinator calls nobody.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7420}]
      from:
        - podSelector:
            matchLabels: {{ $worker }}
        {{- range .Values.networkPolicy.clients }}
        - {{ toJson . }}
        {{- end }}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: 7421}]
      from: {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-worker
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{ $worker }}
  policyTypes: [Ingress, Egress]
  {{- with .Values.networkPolicy.scrapers }}
  ingress:
    - ports: [{port: 7422}]
      from: {{ toJson . }}
  {{- end }}
  egress:
    - ports: [{port: 7420}]
      to:
        - podSelector:
            matchLabels: {{ $coordinator }}
    # Where the name server runs differs between clusters.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
