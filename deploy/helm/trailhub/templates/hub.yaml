{{- $nodes := include "trailhub.nodes" . | fromJson }}
{{- $secrets := dict "/etc/trailhub" (include "trailhub.fileSecret" .) }}
{{- range pick $nodes "hub" "operator" }}
{{- $_ := set $secrets (print "/var/lib/trailhub/certs/" .directory) .tlsSecret }}
{{- end }}
{{- with .Values.hub.authoritySecret }}
{{- $_ := set $secrets "/var/lib/trailhub/certs/ca" . }}
{{- end }}

{{- define "trailhub.hubContainer" }}
# For commands in this pod, from which hub.address may not be reachable.
env:
  - name: TRAILHUB_HUB
    value: {{ include "trailhub.hasStandby" . | empty | ternary "127.0.0.1:7809" (include "trailhub.hubAddresses" .) | quote }}
ports:
  - {name: link, containerPort: 7809}
  {{- if .Values.hub.dashboardPeers }}
  - {name: http, containerPort: 7810}
  {{- end }}
# Not /readyz: one source that cannot be routed must not cut off the others, or `status`.
readinessProbe: {{- include "trailhub.probe" . | nindent 2 }}
{{- end }}

{{- $more := include "trailhub.hubContainer" . | fromYaml }}
{{ include "trailhub.statefulSet" (dict "root" . "node" $nodes.hub "args" (list "hub") "secrets" $secrets "more" $more) }}
