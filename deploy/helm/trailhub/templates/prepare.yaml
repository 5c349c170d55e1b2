{{- if .Values.prepare.enabled }}
{{- $name := include "trailhub.name" (print .Release.Name "-prepare") }}
{{- $node := dict "role" "prepare" "name" "prepare" "object" $name "pod" .Values.prepare.pod }}
{{- $secrets := dict "/etc/trailhub" (include "trailhub.fileSecret" .) }}
{{- $job := dict "root" . "node" $node "args" (list "prepare") "secrets" $secrets }}
{{- with .Values.prepare.secret }}
{{- $_ := set $secrets "/etc/trailhub-database" . }}
{{- $_ := set $job "more" (dict "envFrom" (list (dict "secretRef" (dict "name" .)))) }}
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  labels: {{- include "trailhub.labels" $job | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 86400
  template: {{- include "trailhub.pod" $job | nindent 4 }}
{{- end }}
