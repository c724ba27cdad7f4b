{{- $name := include "hornbeam.name" . }}
{{- $pod := dict "root" . "role" "coordinator" "values" .Values.coordinator }}
{{- $storage := .Values.coordinator.storage }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-coordinator
  labels:
    {{- include "hornbeam.labels" . | nindent 4 }}
spec:
  # A cluster has one coordinator. Restarted, it takes up its jobs from the volume.
  replicas: 1
  serviceName: {{ $name }}-metrics
  selector:
    matchLabels:
      {{- include "hornbeam.roleSelector" $pod | nindent 6 }}
  template:
    metadata:
      {{- include "hornbeam.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "hornbeam.podSettings" $pod | nindent 6 }}
      containers:
        - name: coordinator
          args:
            - coordinator
            - --listen=0.0.0.0:7420
            - --metrics=0.0.0.0:7421
            - --threads=$(CPU_LIMIT)
            - --state-dir=/var/lib/hornbeam/state
            - --state-quota={{ $storage.quota | default $storage.size }}
            - --token-file=/etc/hornbeam/token
            - --worker-token-file=/etc/hornbeam/worker-token
            {{- if .Values.tls.enabled }}
            - --tls-cert=/etc/hornbeam/tls.crt
            - --tls-key=/etc/hornbeam/tls.key
            {{- else }}
            - --insecure
            {{- end }}
            {{- if .Values.tls.workerSecret }}
            - --tls-ca=/etc/hornbeam/ca.crt
            {{- end }}
            {{- range .Values.coordinator.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7420}
            - {name: metrics, containerPort: 7421}
          {{- include "hornbeam.containerSettings" $pod | nindent 10 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/hornbeam}
            - {name: credentials, mountPath: /etc/hornbeam, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: credentials
          projected:
            defaultMode: 288  # 0440
            sources:
              - secret:
                  name: {{ include "hornbeam.tokenSecret" . }}
                  items: [{key: token, path: token}, {key: worker-token, path: worker-token}]
              {{- if .Values.tls.enabled }}
              - secret:
                  name: {{ include "hornbeam.tlsSecret" . }}
                  items:
                    - {key: tls.crt, path: tls.crt}
                    - {key: tls.key, path: tls.key}
                    - {key: ca.crt, path: ca.crt}
              {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $storage.size }}
