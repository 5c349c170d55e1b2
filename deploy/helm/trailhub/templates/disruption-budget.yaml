{{- if include "trailhub.hasStandby" . }}
{{- $hub := dict "root" . "node" (include "trailhub.nodes" . | fromJson).hub }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $hub.node.object }}
  labels: {{- include "trailhub.labels" $hub | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "trailhub.selector" $hub | nindent 6 }}
{{- end }}
