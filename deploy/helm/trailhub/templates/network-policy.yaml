{{- with .Values.hub.dashboardPeers }}
{{- $hub := dict "root" $ "node" (include "trailhub.nodes" $ | fromJson).hub }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $hub.node.object }}
  labels: {{- include "trailhub.labels" $hub | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "trailhub.selector" $hub | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # A policy closes every port that it does not name. This one asks each peer for a certificate.
    - ports: [{port: 7809}]
    - ports: [{port: 7810}]
      from: {{ toJson . }}
{{- end }}
