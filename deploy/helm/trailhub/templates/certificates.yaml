{{- if .Values.certManager.issuerRef.name }}
{{- range include "trailhub.nodes" . | fromJson }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .object }}
  labels: {{- include "trailhub.labels" (dict "root" $ "node" .) | nindent 4 }}
spec:
  secretName: {{ quote .tlsSecret }}
  commonName: {{ quote .name }}
  subject:
    organizationalUnits: [{{ .role }}]
  usages: [digital signature, {{ eq .role "hub" | ternary "server auth" "client auth" }}]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  duration: {{ quote $.Values.certManager.duration }}
  issuerRef: {{ toJson $.Values.certManager.issuerRef }}
{{- end }}
{{- end }}
