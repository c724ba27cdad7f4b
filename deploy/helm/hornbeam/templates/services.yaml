{{- $name := include "hornbeam.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
spec:
  type: {{ .Values.coordinator.serviceType }}
  selector:
    {{- include "hornbeam.roleSelector" (dict "root" . "role" "coordinator") | nindent 4 }}
  ports:
    - {name: grpc, port: 7420, targetPort: grpc}
---
# Metrics need no token, so they stay off the Service that may become a load balancer.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    {{- include "hornbeam.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 7421, targetPort: metrics}
