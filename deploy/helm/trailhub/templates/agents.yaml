{{- define "trailhub.agentContainer" }}
env:
  - name: TRAILHUB_HUB
    value: {{ include "trailhub.hubAddresses" .root | quote }}
  - name: TRAILHUB_DSN
    valueFrom:
      secretKeyRef: {name: {{ quote .node.dsnSecret }}, key: {{ quote .node.dsnKey }}}
{{- end }}

{{- range include "trailhub.nodes" . | fromJson }}
{{- if has .role (list "capture" "spoke") }}
{{- $secrets := dict (print "/var/lib/trailhub/certs/" .directory) .tlsSecret "/etc/trailhub-database" .dsnSecret }}
{{- $agent := dict "root" $ "node" . "args" (list .role .name) "secrets" $secrets }}
{{- $_ := set $agent "more" (include "trailhub.agentContainer" $agent | fromYaml) }}
---
{{- if eq .role "capture" }}
{{ include "trailhub.statefulSet" $agent }}
{{- else }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .object }}
  labels: {{- include "trailhub.labels" $agent | nindent 4 }}
spec:
  replicas: 1
  # Two agents with the same name must not run at the same time.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "trailhub.selector" $agent | nindent 6 }}
  template: {{- include "trailhub.pod" $agent | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
