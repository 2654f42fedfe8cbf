# Dask's settings for a scheduler and workers that run salientshape.
distributed:
  scheduler:
    # Image work runs in a child process, so a worker's death is pre-emption and no task's fault.
    allowed-failures: 20
  worker:
    profile:
      enabled: false
  nanny:
    pre-spawn-environ:
      # At the 64 KiB that Dask sets, every batch-sized buffer is mapped and zeroed anew.
      MALLOC_TRIM_THRESHOLD_: 67108864
