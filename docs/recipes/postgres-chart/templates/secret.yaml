apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-postgres
data:
  password: {{ randAlphaNum 24 | b64enc }}
