{{- $name := include "hornbeam.name" . }}
{{- if and .Values.tls.workerSecret (not (and .Values.tls.enabled .Values.tls.existingSecret)) }}
{{- fail "tls.workerSecret needs tls.enabled, and tls.existingSecret with the authority that signed it" }}
{{- end }}

{{- if not .Values.tokens.existingSecret }}
{{- $secret := include "hornbeam.tokenSecret" . }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace $secret).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
data:
  {{- range list "token" "worker-token" }}
  {{ . }}: {{ get $old . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}

{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $secret := include "hornbeam.tlsSecret" . }}
{{- $old := lookup "v1" "Secret" .Release.Namespace $secret }}
{{- $wanted := include "hornbeam.certificateNames" . }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
  annotations:
    hornbeam/certificate-names: {{ $wanted | quote }}
type: kubernetes.io/tls
{{- if eq $wanted (dig "metadata" "annotations" "hornbeam/certificate-names" "" $old) }}
data: {{ toJson $old.data }}
{{- else }}
{{- $service := print $name "." .Release.Namespace }}
{{- /* localhost is for kubectl port-forward. */}}
{{- $names := list $name $service (print $service ".svc") (print $service ".svc.cluster.local") "localhost" }}
{{- $authority := genCA (print $name "-authority") 3650 }}
{{- $certificate := genSignedCert $name (append .Values.tls.extraAddresses "127.0.0.1") (concat $names .Values.tls.extraNames) 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}
