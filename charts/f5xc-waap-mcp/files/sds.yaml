resources:
  - "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret
    name: certificate
    tls_certificate:
      certificate_chain: {filename: /etc/tls/tls.crt}
      private_key: {filename: /etc/tls/tls.key}
      # The kubelet updates a Secret by moving a link in this folder.
      watched_directory: {path: /etc/tls}
