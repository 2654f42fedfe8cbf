# A scheduler, workers and MinIO on one machine; see docs/cluster.md.
name: salientshape

x-salientshape: &salientshape
  image: ${IMAGE:-salientshape:0.1.0}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-reads-photos: &reads-photos
  <<: *salientshape
  pull_policy: never  # It is the scheduler's image, which is built if no registry has it.
  environment:
    DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_ACCESS_KEY_ID: &user ${MINIO_ROOT_USER:?set it in deploy/.env}
    AWS_SECRET_ACCESS_KEY: &password ${MINIO_ROOT_PASSWORD:?set it in deploy/.env}
    AWS_DEFAULT_REGION: us-east-1
    # Passed on if they are set.
    SALIENTSHAPE_INPUT_ENDPOINT_URL:
    SALIENTSHAPE_INPUT_ACCESS_KEY_ID:
    SALIENTSHAPE_INPUT_SECRET_ACCESS_KEY:
    FLICKR_API_KEY:
  volumes:
    - ${DATA:-./data}:/data:ro
  depends_on:
    scheduler: { condition: service_healthy }
    minio: { condition: service_healthy }

services:
  # Its port is not published: whoever reaches a scheduler can run any code on the workers.
  scheduler:
    <<: *salientshape
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [dask, scheduler, --no-dashboard]
    mem_limit: 1g
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8787/health')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *reads-photos
    # Dask's own limit would not see the child process that does the image work; mem_limit does.
    command: [dask, worker, --nthreads, "1", --memory-limit, "0", --no-dashboard]
    mem_limit: ${WORKER_MEMORY:-2g}
    restart: unless-stopped
    deploy:
      replicas: ${WORKERS:-2}

  # docker compose run --rm client run /data/datasets.yaml --out s3://results/first
  client:
    <<: *reads-photos
    entrypoint: [salientshape]
    command: [--help]
    profiles: [client]

  minio:
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z}
    # A folder of the store is a bucket, and salientshape creates none.
    entrypoint: [sh, -c, "mkdir -p /store/results && exec minio server /store --console-address :9001"]
    environment:
      MINIO_ROOT_USER: *user
      MINIO_ROOT_PASSWORD: *password
      MINIO_UPDATE: "off"
    ports:
      - 127.0.0.1:9000:9000
      - 127.0.0.1:9001:9001
    volumes:
      - store:/store
    restart: unless-stopped
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 10s
      start_period: 30s

volumes:
  store:
