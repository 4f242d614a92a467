# For Grafana's provisioning/datasources folder. Grafana takes the two variables from its own environment.
apiVersion: 1
datasources:
- name: Widerow
  type: yesoreyeram-infinity-datasource
  url: $WIDEROW_SERVER
  jsonData:
    auth_method: bearerToken
    allowedHosts: [$WIDEROW_SERVER]
  secureJsonData:
    bearerToken: $WIDEROW_TOKEN
