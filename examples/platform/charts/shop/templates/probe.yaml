{{- if .Capabilities.APIVersions.Has "monitoring.example.com/v1/Probe" }}
apiVersion: monitoring.example.com/v1
kind: Probe
metadata:
  name: {{ .Release.Name }}
spec:
  url: http://{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}
