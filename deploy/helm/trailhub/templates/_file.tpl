{{/* The hub's configuration. The chart's part comes last, so that errors give the user's own line numbers. */}}
{{- define "trailhub.file" -}}
{{- $text := required "there is no configuration: add --set-file config=trailhub.yaml" .Values.config }}
{{- range list "hub" "data_dir" }}
{{- if regexMatch (printf "(?m)^%s *:" .) $text }}
{{- fail (printf "config has `%s:`, which the chart sets: remove it" .) }}
{{- end }}
{{- end }}
{{- $address := .Values.hub.address | default (include "trailhub.hubAddresses" .) }}
{{- if ne (splitList "," $address | len) (int .Values.hub.replicas) }}
{{- fail "hub.address must have one HOST:PORT for each of hub.replicas, with a comma between them" }}
{{- end }}
{{- $text }}
hub:
  listen: 0.0.0.0:7809
  address: {{ quote $address }}
  http: {{ empty .Values.hub.dashboardPeers | ternary "127.0.0.1" "0.0.0.0" }}:7810
{{ end }}

{{- define "trailhub.fileSecret" -}}
{{ include "trailhub.name" (print .Release.Name "-config") }}
{{- end }}
