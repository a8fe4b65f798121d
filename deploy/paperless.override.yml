# Save as docker-compose.override.yml, beside the docker-compose.yml of paperless-ngx.
services:
  pss-fast:
    image: pss-fast
    pull_policy: never # It is built from a clone, and is in no registry.
    restart: unless-stopped
    init: true
    network_mode: none
    user: "1000:1000" # paperless-ngx's USERMAP_UID and USERMAP_GID
    command: watch in -o out --upright
    volumes:
      - ./scans:/data/in
      - ./consume:/data/out
