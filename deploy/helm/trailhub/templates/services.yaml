{{- $hub := dict "root" . "node" (include "trailhub.nodes" . | fromJson).hub }}
{{- $hasStandby := include "trailhub.hasStandby" . }}
{{- $external := .Values.hub.external }}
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

{{- /* Agents choose between two hubs themselves, so each needs an address of its own. */}}
{{- range $index, $name := include "trailhub.hubServices" . | splitList "," }}
{{- $selector := include "trailhub.selector" $hub | fromYaml }}
{{- if $hasStandby }}
{{- $_ := set $selector "statefulset.kubernetes.io/pod-name" $name }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "trailhub.labels" $hub | nindent 4 }}
spec:
  selector: {{ toJson $selector }}
  ports:
    - {name: link, port: 7809, targetPort: link}
{{- end }}
{{- if $external.type }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-external
  labels: {{- include "trailhub.labels" $hub | nindent 4 }}
  annotations: {{ merge (eq $index 1 | ternary $external.secondAnnotations dict | deepCopy) $external.annotations | toJson }}
spec:
  type: {{ $external.type }}
  # The hub logs and limits connections by the peer's address.
  externalTrafficPolicy: Local
  selector: {{ toJson $selector }}
  ports:
    - {name: link, port: 7809, targetPort: link}
{{- end }}
{{- end }}
