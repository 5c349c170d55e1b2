{{- define "trailhub.container" -}}
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "trailhub.probe" -}}
exec: {command: [trailhub, health]}
timeoutSeconds: 8
{{- end }}

{{/*
A pod template. It takes `root`, `node`, and
  args     the command line
  secrets  the names of Secrets, by the directory at which each is mounted
  more     further fields of the container
*/}}
{{- define "trailhub.pod" -}}
{{- $pod := deepCopy .root.Values.pod }}
{{- range $key, $value := .node.pod }}
{{- $_ := set $pod $key $value }}
{{- end }}
{{- if and (eq (int .node.replicas) 2) (not $pod.affinity.podAntiAffinity) }}
{{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "trailhub.selector" . | fromYaml)) }}
{{- $apart := dict "podAntiAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (list $term)) }}
{{- $_ := set $pod "affinity" (merge $apart $pod.affinity) }}
{{- end }}
{{- $hasVolume := has .node.role (list "hub" "ingest" "capture") }}
{{- $directories := keys .secrets | sortAlpha -}}
metadata:
  labels:
    {{- include "trailhub.selector" . | nindent 4 }}
    {{- with $pod.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    trailhub/name: {{ .node.name | quote }}
    {{- if has .node.role (list "hub" "ingest") }}
    trailhub/config-checksum: {{ include "trailhub.file" .root | sha256sum | quote }}
    {{- end }}
    {{- with $pod.annotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  restartPolicy: {{ eq .node.role "prepare" | ternary "Never" "Always" }}
  {{- range $key, $value := pick $pod "securityContext" "nodeSelector" "affinity" "tolerations" "priorityClassName" }}
  {{- if $value }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- with .root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if eq .node.role "hub" }}
  # The hub writes revocations into certs/. If Kubernetes created it for a mount, root would own it.
  initContainers:
    - name: make-directories
      {{- include "trailhub.container" .root | nindent 6 }}
      command: [mkdir, -p, -m, "700", /var/lib/trailhub/certs]
      resources: {{ toJson $pod.resources }}
      volumeMounts:
        - {name: data, mountPath: /var/lib/trailhub}
  {{- end }}
  containers:
    - name: trailhub
      {{- include "trailhub.container" .root | nindent 6 }}
      args: {{ toJson .args }}
      resources: {{ toJson $pod.resources }}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- with .more }}{{ toYaml . | nindent 6 }}{{ end }}
      {{- if ne .node.role "prepare" }}
      startupProbe:
        {{- include "trailhub.probe" . | nindent 8 }}
        periodSeconds: 2
        failureThreshold: 300
      livenessProbe:
        {{- include "trailhub.probe" . | nindent 8 }}
        periodSeconds: 10
        failureThreshold: 6
      {{- end }}
      volumeMounts:
        {{- if $hasVolume }}
        - {name: data, mountPath: /var/lib/trailhub}
        {{- end }}
        {{- if .node.feedClaim }}
        - {name: feed, mountPath: /feed, readOnly: true}
        {{- end }}
        {{- if .node.sqliteClaim }}
        - {name: sqlite, mountPath: /sqlite}
        {{- end }}
        {{- if eq .node.role "spoke" }}
        - {name: tmp, mountPath: /tmp}
        - {name: loads, mountPath: /var/lib/trailhub/spoke}
        {{- end }}
        {{- range $index, $directory := $directories }}
        - {name: secret-{{ $index }}, mountPath: {{ quote $directory }}, readOnly: true}
        {{- end }}
  volumes:
    {{- with .node.feedClaim }}
    # Read-only here too, so that fsGroup does not change the owner of another program's files.
    - {name: feed, persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}}
    {{- end }}
    {{- with .node.sqliteClaim }}
    - {name: sqlite, persistentVolumeClaim: {claimName: {{ quote . }}}}
    {{- end }}
    {{- if eq .node.role "spoke" }}
    # `verify` compares in a temporary file, unless the target is PostgreSQL.
    - {name: tmp, emptyDir: {}}
    # With its copy of a load, a spoke resumes after a restart of its container.
    - {name: loads, emptyDir: {}}
    {{- end }}
    {{- range $index, $directory := $directories }}
    # 0440: the files belong to root and the fsGroup. libpq refuses a key that others can read.
    - {name: secret-{{ $index }}, secret: {secretName: {{ get $.secrets $directory | quote }}, defaultMode: 288}}
    {{- end }}
{{- end }}

{{/* Takes what "trailhub.pod" does. */}}
{{- define "trailhub.statefulSet" -}}
{{- $storage := merge (deepCopy (.node.storage | default dict)) (dict "size" "20Gi") -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .node.object }}
  labels: {{- include "trailhub.labels" . | nindent 4 }}
spec:
  replicas: {{ .node.replicas | default 1 }}
  {{- if eq (int .node.replicas) 2 }}
  # An upgrade replaces one hub at a time. This lets it catch up before the other goes.
  minReadySeconds: 30
  {{- end }}
  serviceName: {{ .node.object }}
  # Under OrderedReady, a pod that cannot start would block the upgrade that fixes it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "trailhub.selector" . | nindent 6 }}
  template: {{- include "trailhub.pod" . | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $storage.size }}}
{{- end }}
