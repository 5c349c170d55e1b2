{{/*
Turns a text into the name of a Kubernetes object. If it is not a DNS label, or is too long for a StatefulSet, it is
changed and gets a hash, so that eu_1 and EU.1 get different names.
*/}}
{{- define "trailhub.name" -}}
{{- if regexMatch "^[a-z][-a-z0-9]{0,50}[a-z0-9]$" . -}}
{{ . }}
{{- else -}}
{{- $label := regexReplaceAll "[^a-z0-9]+" (lower .) "-" | regexFind "[a-z].*" | trunc 43 | trimSuffix "-" -}}
{{ $label }}-{{ sha256sum . | trunc 8 }}
{{- end -}}
{{- end }}

{{- define "trailhub.hub" -}}
{{ include "trailhub.name" (print .Release.Name "-hub") }}
{{- end }}

{{/* Empty for a single hub. */}}
{{- define "trailhub.hasStandby" -}}
{{ if eq (int .Values.hub.replicas) 2 }}true{{ end }}
{{- end }}

{{/* The Service of each hub, with commas between them. */}}
{{- define "trailhub.hubServices" -}}
{{- $hub := include "trailhub.hub" . -}}
{{ include "trailhub.hasStandby" . | empty | ternary $hub (printf "%s-0,%s-1" $hub $hub) }}
{{- end }}

{{/* Their addresses inside the cluster, as --hub takes them. */}}
{{- define "trailhub.hubAddresses" -}}
{{ include "trailhub.hubServices" . | replace "," ":7809," }}:7809
{{- end }}

{{/*
Every holder of a certificate, as JSON, by its directory under certs/. Each has its values with the defaults filled in,
and `role`, `name`, `directory` and `object`.
*/}}
{{- define "trailhub.nodes" -}}
{{- $roles := dict "hub" (list .Values.hub) "ingest" .Values.ingests "capture" .Values.captures "spoke" .Values.spokes }}
{{- if .Values.operator.enabled }}
{{- $_ := set $roles "operator" (list .Values.operator) }}
{{- end }}
{{- $nodes := dict }}
{{- range $role, $entries := $roles }}
{{- range $entries }}
{{- $directory := list $role .name | compact | join "-" }}
{{- if hasKey $nodes $directory }}
{{- fail (printf "%ss lists %s twice, but each name can have only one agent: remove one entry" $role .name) }}
{{- end }}
{{- $object := include "trailhub.name" (print $.Release.Name "-" $directory) }}
{{- $defaults := dict "role" $role "name" $role "directory" $directory "object" $object "dsnKey" "dsn"
      "tlsSecret" (print $object "-tls") "dsnSecret" (print $object "-dsn") }}
{{- $_ := set $nodes $directory (merge (deepCopy .) $defaults) }}
{{- end }}
{{- end }}
{{- toJson $nodes }}
{{- end }}

{{/* These take `root` and `node`. */}}
{{- define "trailhub.selector" -}}
app.kubernetes.io/name: trailhub
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .node.role }}
trailhub/node: {{ .node.object }}
{{- end }}

{{- define "trailhub.labels" -}}
{{ include "trailhub.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}
