{{- $installed := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  SESSION_KEY: {{ dig "data" "SESSION_KEY" (randAlphaNum 32 | b64enc) $installed }}
