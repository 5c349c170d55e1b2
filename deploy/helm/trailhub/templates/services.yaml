{{- $hub := dict "root" . "node" (include "trailhub.nodes" . | fromJson).hub }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $hub.node.object }}
  labels: {{- include "trailhub.labels" $hub | nindent 4 }}
spec:
  selector: {{- include "trailhub.selector" $hub | nindent 4 }}
  ports:
    - {name: link, port: 7809, targetPort: link}
    {{- if .Values.hub.dashboardPeers }}
    - {name: http, port: 7810, targetPort: http}
    {{- end }}
{{- if .Values.hub.external.type }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $hub.node.object }}-external
  labels: {{- include "trailhub.labels" $hub | nindent 4 }}
  annotations: {{ toJson .Values.hub.external.annotations }}
spec:
  type: {{ .Values.hub.external.type }}
  # The hub logs and limits connections by the peer's address.
  externalTrafficPolicy: Local
  selector: {{- include "trailhub.selector" $hub | nindent 4 }}
  ports:
    - {name: link, port: 7809, targetPort: link}
{{- end }}
