http:
  listen: 127.0.0.1:8080
  document_root: public
php:
  entry: worker.php
  worker_mode: true
  workers: 2
websockets:
  max_message_bytes: 8KiB
