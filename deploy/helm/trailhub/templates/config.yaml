# A Secret, because users who may list ConfigMaps should not see vars and DSNs.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "trailhub.fileSecret" . }}
  labels: {{- include "trailhub.labels" (dict "root" . "node" (include "trailhub.nodes" . | fromJson).hub) | nindent 4 }}
data:
  trailhub.yaml: {{ include "trailhub.file" . | b64enc }}
