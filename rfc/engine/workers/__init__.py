"""Where work runs. The only package that imports Ray, and only once a pool of actors is opened."""

from rfc.engine.workers.cache import Cache
from rfc.engine.workers.opening import keeping_ray, open_pool
from rfc.engine.workers.pool import GpuRequest, Job, JobFailed, Needs, Pool, WorkerLost, local_workers, most_of
from rfc.engine.workers.scheduler import Routine, drive

__all__ = [
    "Cache",
    "GpuRequest",
    "Job",
    "JobFailed",
    "Needs",
    "Pool",
    "Routine",
    "WorkerLost",
    "drive",
    "keeping_ray",
    "local_workers",
    "most_of",
    "open_pool",
]
