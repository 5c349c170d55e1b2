{{- /* Helm may not be able to parse what trailhub can. The configuration then has neither key, and passes. */}}
{{- $config := fromYaml .Values.config }}
{{- range .Values.captures }}
{{- if and (not $config.spokes) (dig .name "feed" "" ($config.sources | default dict)) }}
{{- fail (printf "captures lists %s, but a feed without spokes has no capture: remove that entry" .name) }}
{{- end }}
{{- end }}

{{- range include "trailhub.nodes" . | fromJson }}
{{- if eq .role "ingest" }}
{{- $secrets := dict "/etc/trailhub" (include "trailhub.fileSecret" $) (print "/var/lib/trailhub/certs/" .directory) .tlsSecret }}
{{- $more := dict "env" (list (dict "name" "TRAILHUB_HUB" "value" (include "trailhub.hubAddresses" $))) }}
{{- with .secret }}
{{- $_ := set $secrets "/etc/trailhub-database" . }}
{{- $_ := set $more "envFrom" (list (dict "secretRef" (dict "name" .))) }}
{{- end }}
{{- with .kafkaSecret }}
{{- $_ := set $secrets "/etc/trailhub-kafka" . }}
{{- end }}
---
{{ include "trailhub.statefulSet" (dict "root" $ "node" . "args" (list .role .name) "secrets" $secrets "more" $more) }}
{{- end }}
{{- end }}
