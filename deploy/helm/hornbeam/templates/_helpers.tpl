{{/* Short enough for every suffix, and for the label that a StatefulSet derives from its name. */}}
{{- define "hornbeam.name" -}}
{{- $name := ternary .Release.Name (print "hornbeam-" .Release.Name) (hasPrefix "hornbeam" .Release.Name) | replace "." "-" -}}
{{- if gt (len $name) 40 -}}
{{- print (trunc 32 $name) (sha256sum $name | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "hornbeam.selector" -}}
app.kubernetes.io/name: hornbeam
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hornbeam.labels" -}}
{{ include "hornbeam.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "hornbeam.tokenSecret" -}}
{{ .Values.tokens.existingSecret | default (print (include "hornbeam.name" .) "-tokens") }}
{{- end }}

{{- define "hornbeam.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "hornbeam.name" .) "-tls") }}
{{- end }}

{{/* Changes when the chart must make a new certificate, which processes read only at their start. */}}
{{- define "hornbeam.certificateNames" -}}
{{ list .Values.tls.extraNames .Values.tls.extraAddresses | toJson | sha256sum }}
{{- end }}

{{/* The rest take (dict "root" $ "role" ROLE "values" ROLE'S-VALUES). */}}

{{- define "hornbeam.roleSelector" -}}
{{ include "hornbeam.selector" .root }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{- define "hornbeam.podMetadata" -}}
labels:
  {{- include "hornbeam.roleSelector" . | nindent 2 }}
annotations:
  hornbeam/certificate-names: {{ include "hornbeam.certificateNames" .root | quote }}
  {{- with .values.podAnnotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "hornbeam.podSettings" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .root.Values.image.pullSecrets }}
nodeSelector: {{ toJson .values.nodeSelector }}
tolerations: {{ toJson .values.tolerations }}
affinity: {{ toJson .values.affinity }}
{{- end }}

{{- define "hornbeam.containerSettings" -}}
{{- $image := .root.Values.image -}}
{{- $repository := required "set image.repository to where you pushed the image of deploy/Dockerfile" $image.repository -}}
image: {{ print $repository ":" ($image.tag | default .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson .values.resources }}
env:
  - name: CPU_LIMIT
    valueFrom:
      resourceFieldRef: {resource: limits.cpu, divisor: "1"}
  - name: MEMORY_LIMIT
    valueFrom:
      resourceFieldRef: {resource: limits.memory, divisor: "1"}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
# Kubernetes's gRPC probe cannot speak TLS. The metrics port needs neither TLS nor a token.
startupProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 2
  failureThreshold: 300
readinessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}
